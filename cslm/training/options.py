"""The options of training, apart from the recipe's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from cslm.disk.files import FilePath
from cslm.disk.pretrained_files import is_pretrained
from cslm.errors import InputError
from cslm.options import IdOptions, JobOptions, LoadOptions
from cslm.runtime.options import IdleKeys, Options, PresetName, above, at_least, listed, option
from cslm.text.units import UnitOptions
from cslm.training.recipe import SHAPE_KEYS, Recipe

Progress = Callable[[str, float, str], None]  # takes a member's name, the share that is done, and a status

CLASS_KEY = "_target_"  # as in Hydra
_LOGGER_NAMES = ("csv", "tensorboard")
_LOGGER_METHODS = ("log_hyperparams", "log_metrics", "save", "finalize")
_WHOLE_RATE, _LORA_RATE = 1e-4, 1e-3


def logger_choices(given: Any) -> list[Any]:
    """Each logger in a value of `logger`: a name, a mapping with `_target_` or an object. No others pass."""
    if isinstance(given, Mapping) and CLASS_KEY not in given:  # several, each under a name of the user's
        given = [each for each in given.values() if each is not None]
    choices = [] if given is False else listed(given)
    for choice in choices:
        has_class = isinstance(choice, Mapping) and isinstance(choice.get(CLASS_KEY), str)
        if not (has_class or is_logger(choice) or (isinstance(choice, str) and choice in _LOGGER_NAMES)):
            shown = "{...}" if isinstance(choice, Mapping) else choice  # which may hold a password
            raise InputError(
                f"logger={shown}: give {', '.join(_LOGGER_NAMES)}, or a Lightning logger's class and its "
                f"keywords, as in logger.{CLASS_KEY}=pytorch_lightning.loggers.CSVLogger logger.save_dir=logs"
            )
    return choices


def is_logger(value: Any) -> bool:
    """Told by its methods, since lightning and pytorch_lightning each have their own base class."""
    return not isinstance(value, type) and all(hasattr(value, method) for method in _LOGGER_METHODS)


def _check_logger(key: str, given: Any) -> None:
    logger_choices(given)


class EnsembleOptions(Options):
    """The options of every job that trains networks."""

    preset_groups: ClassVar[tuple[str, ...]] = ("ensemble",)

    ensemble: Recipe | PresetName = option(
        "the preset that the ensemble.* keys start from: default, fast, instant, large or paper",
        default="default",
    )
    progress: Progress | None = None  # a keyword, and no key


class TrainingOptions(EnsembleOptions, UnitOptions, LoadOptions, IdOptions, JobOptions):
    """What `train` and `run` share."""

    idle_keys: ClassVar[tuple[IdleKeys, ...]] = (
        IdleKeys(
            [f"ensemble.{key}" for key in SHAPE_KEYS],
            lambda options: options.init,
            "the networks of init= keep their shapes",
        ),
        IdleKeys(
            ["ensemble.backoff_order"], lambda options: options.backoff, "backoff= has an order of its own"
        ),
    )

    train_weights: Sequence[float] | None = option(
        "the share of each file of train.text that an epoch draws, as in [1,0.2]", default=None
    )
    vocabulary: int | None = option(
        "learn only this many of the commonest words, and the rest as <unk>", default=None, check=at_least(1)
    )
    backoff: FilePath | None = option(
        "an ARPA or KenLM file to mix with the networks, instead of a model estimated from the text",
        default=None,
    )
    init: FilePath | None = option(
        "a model folder to adapt to the text; in train, also hf:NAME to fine-tune", default=None
    )
    keep_references: bool = option(
        "learn from dev's or test's sentences even if the text holds most of them", default=False
    )
    logger: Any = option(
        "log the training curves: csv or tensorboard, in OUT.logs; any Lightning logger; or several, [A,B]",
        default=None,
        check=_check_logger,
    )


class FineTuningOptions(TrainingOptions):
    """With the keys for an `init=` that names a pretrained model."""

    lora: int | None = option(
        "fine-tune only a LoRA adapter, of this rank, such as 8", default=None, check=at_least(1)
    )
    fine_tune_learning_rate: float | None = option(
        f"the peak learning rate of fine-tuning; by default, {_WHOLE_RATE}, or {_LORA_RATE} with lora=",
        default=None,
        check=above(0),
    )
    fine_tune_batch_size: int = option(
        "the most sentences in a step of fine-tuning", default=16, check=at_least(1)
    )
    fine_tune_epochs: int = option(
        "the most passes over the text in fine-tuning", default=3, check=at_least(1)
    )
    fine_tune_patience: int = option(
        "stop after this many epochs without a better dev perplexity", default=1, check=at_least(1)
    )
    fine_tune_minutes: float | None = option(
        "the most minutes to fine-tune for", default=None, check=above(0)
    )

    @property
    def fine_tunes(self) -> bool:
        """Whether `init=` names a Hugging Face model."""
        return self.init is not None and is_pretrained(self.init)

    @property
    def fine_tuning_recipe(self) -> Recipe:
        """The schedule in the form that the trainer reads. Dropout is the model's own."""
        return Recipe(
            learning_rate=self.fine_tune_learning_rate or (_LORA_RATE if self.lora else _WHOLE_RATE),
            batch_size=self.fine_tune_batch_size,
            epochs=self.fine_tune_epochs,
            patience=self.fine_tune_patience,
            minutes=self.fine_tune_minutes,
            dropout=0.0,
        )

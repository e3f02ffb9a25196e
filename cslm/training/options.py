"""The options of training, apart from the recipe's."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from cslm.disk.files import FilePath
from cslm.options import IdOptions, JobOptions, LoadOptions
from cslm.runtime.options import Options, PresetName, option
from cslm.text.units import UnitOptions
from cslm.training.recipe import Recipe

Progress = Callable[[str, float, str], None]  # takes a member's name, the share that is done, and a status


class EnsembleOptions(Options):
    """The options of every job that trains networks."""

    preset_groups: ClassVar[tuple[str, ...]] = ("ensemble",)

    ensemble: Recipe | PresetName = option("a preset: default, fast or paper", default="default")
    progress: Progress | None = None  # a keyword, and no key


class TrainingOptions(EnsembleOptions, UnitOptions, LoadOptions, IdOptions, JobOptions):
    """What `train` and `run` share."""

    train_weights: Sequence[float] | None = option(
        "how much of each corpus an epoch draws, as in [1,0.2]", default=None
    )
    backoff: FilePath | None = option(
        "an ARPA or KenLM file to use instead of estimating a model", default=None
    )
    init: FilePath | None = option("a model folder to adapt to the text", default=None)
    keep_references: bool = option(
        "learn from dev's or test's sentences even if the text holds most of them", default=False
    )

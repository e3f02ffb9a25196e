"""Opens whatever `model=` names."""

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from cslm.backoff import read_backoff
from cslm.disk.files import FilePath, paths_of
from cslm.disk.links import Origin, check_linkable
from cslm.disk.pretrained_files import is_causal
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.mixture.model import LanguageModel
from cslm.mixture.unknown_words import unknown_log_share
from cslm.options import LoadOptions, Model, Models
from cslm.runtime.options import listed
from cslm.text.units import AS_WRITTEN, Units

if TYPE_CHECKING:
    from cslm.pretrained.model import CausalModel
    from cslm.runtime.compute import Compute

Scorer = TypeVar("Scorer", bound=SentenceScorer)

USUAL_LOADING = LoadOptions()


def load_scorer(
    path: FilePath, options: LoadOptions, keys: Units = AS_WRITTEN
) -> "LanguageModel | CausalModel":
    """Open one model. `keys` are switches for all that it scores, beside those that it has recorded."""
    (path,) = paths_of([path])
    origin, device = Origin(path), options.devices[0]

    def configured(model: LanguageModel) -> LanguageModel:
        share = model.unknown_log_share if options.unknown_mass == "share" else 0.0
        units = model.units | keys
        return replace(model, unknown_log_share=share, memory=options.memory, units=units, origin=origin)

    # Importing torch takes seconds: only networks, or settings to be checked, pay for it.
    is_file = not (Path(path).is_dir() or is_causal(path))
    if is_file and device in ("auto", "cpu") and options.precision == "float32" and not options.fused:
        return configured(_lone_backoff(path))
    from cslm.runtime.compute import Compute

    compute = Compute.choose(device, options.threads, precision=options.precision, fused=options.fused)
    if is_causal(path):
        from cslm.pretrained.model import CausalModel

        return CausalModel(path, compute, keys)
    return configured(load_on(path, compute))


def open_scorers(given: Models | None, options: LoadOptions) -> list[SentenceScorer]:
    """The scorers that `model=` stands for. Any that are paths are opened."""
    models = [
        load_scorer(each, options) if isinstance(each, str | PathLike) else each for each in listed(given)
    ]
    if not all(hasattr(model, "score_text") for model in models):
        raise InputError(f"{str(given)[:60]}: is no model; give a path, or the result of cslm.load")
    return models


def open_word_model(given: Model, options: LoadOptions = USUAL_LOADING) -> LanguageModel:
    """One model, for work that goes word by word."""
    is_pretrained = isinstance(given, str | PathLike) and is_causal(given)
    (model,) = [None] if is_pretrained else open_scorers([given], options)
    if not isinstance(model, LanguageModel):
        raise InputError(
            f"{given}: predicts subwords, and this needs a model of words; rescore with it instead"
        )
    return model


def open_for_linking(given: Model, open_model: Callable[[Any], Scorer]) -> Scorer:
    """For an output that links to the model: the link will be to the very bytes that are read now."""
    if isinstance(given, str | PathLike):
        check_linkable(given)
    model = open_model(given)
    if model.origin:
        model.origin.pin()
    return model


def name_of(model: SentenceScorer) -> str:
    """What messages call the model."""
    return model.origin.name if model.origin else "the model"


def load_on(path: FilePath, compute: "Compute") -> LanguageModel:
    from cslm.mixture.store import read_model

    return placed(read_model(Path(path), compute) if Path(path).is_dir() else _lone_backoff(path), compute)


def placed(model: LanguageModel, compute: "Compute") -> LanguageModel:
    """The model, grouping and mixing where its networks run if that is a GPU, unless it reads sources."""
    from cslm.mixture.device_placement import Device

    is_movable = compute.scores_in_tensors and not model.reads_source
    return replace(model, placement=Device(compute)) if is_movable else model


def _lone_backoff(path: FilePath) -> LanguageModel:
    backoff = read_backoff(path)
    return replace(LanguageModel.of(backoff), unknown_log_share=unknown_log_share(backoff))

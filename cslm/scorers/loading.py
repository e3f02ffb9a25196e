"""Opens whatever `model=` stands for: a name from the table, an open model, or a user's function."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from os import PathLike
from os.path import lexists
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

from cslm.backoff import read_backoff
from cslm.disk.files import FilePath, paths_of
from cslm.disk.links import Origin, check_linkable
from cslm.disk.pretrained_files import CONFIG, hub_hint, is_pretrained
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.mixture.model import LanguageModel
from cslm.mixture.unknown_words import unknown_log_share
from cslm.options import LoadOptions, Model, Models, OpenModel
from cslm.runtime.options import listed
from cslm.scorers.strings import StringScorer
from cslm.scorers.table import ScorerKind, kind_of
from cslm.text.units import AS_WRITTEN, Units

if TYPE_CHECKING:
    from cslm.runtime.compute import Compute

Scorer = TypeVar("Scorer", bound=SentenceScorer)

USUAL_LOADING = LoadOptions()


def load_scorer(
    name: FilePath, options: LoadOptions, keys: Units = AS_WRITTEN, kind: ScorerKind | None = None
) -> OpenModel:
    """Open one model by its path or name, and return it as a `SentenceScorer`.

    Args:
        name: As `model=` gives it.
        options: The device and the other options of loading.
        keys: Switches for all that it scores, beside those that it has recorded.
        kind: Its entry in the table; by default, the one that recognises the name.
    """
    (name,) = paths_of([name])
    kind = kind or kind_of(name)
    origin = Origin(name, kind.links_all_files) if kind.needs_file else None
    model = resolve_name(kind.opener)(name, options)
    if isinstance(model, LanguageModel):
        return replace(model, units=model.units | keys, origin=origin or model.origin)
    scorer = copy(model) if isinstance(model, SentenceScorer) else StringScorer(model, str(name))
    scorer.units, scorer.origin = scorer.units | keys, origin or scorer.origin
    return scorer


def open_scorers(given: Models | None, options: LoadOptions) -> list[SentenceScorer]:
    """The scorers that `model=` stands for. Paths and names are opened, and users' functions are adapted."""

    return [
        load_scorer(model, options) if isinstance(model, str | PathLike) else _adapted(model)
        for model in listed(given)
    ]


def _adapted(model: OpenModel) -> SentenceScorer:
    return model if isinstance(model, SentenceScorer) else StringScorer(model)


def open_word_model(given: Model, options: LoadOptions = USUAL_LOADING) -> LanguageModel:
    """One model, for work that goes word by word."""
    check_predicts_words(given)
    return given if isinstance(given, LanguageModel) else load_scorer(given, options)


def check_predicts_words(given: Model) -> None:
    """Refuse any other kind of scorer, without opening it."""
    is_named = isinstance(given, str | PathLike)
    if not (kind_of(given).predicts_words if is_named else isinstance(given, LanguageModel)):
        name = given if is_named else _adapted(given).name
        raise InputError(
            f"{name}: predicts subwords or scores whole sentences, and this needs a model of words; "
            "rescore with it instead"
        )


def open_for_linking(given: Model, open_model: Callable[[Any], Scorer]) -> Scorer:
    """For an output that links to the model: the link will be to the very bytes that are read now."""
    if isinstance(given, str | PathLike):
        check_linkable(given)
    model = open_model(given)
    if model.origin:
        model.origin.pin()
    return model


def origin_of(model: SentenceScorer) -> Origin | SentenceScorer:
    """What a run records: the origin to link to, or else the model itself, whose scores identify it."""
    if not model.origin:
        return model
    origin = copy(model.origin)
    if isinstance(model, LanguageModel):  # which its caller may have loaded with other options than the job's
        origin.unknown_mass = "share" if model.unknown_log_share else "whole"
    return origin


def open_folder(path: FilePath, options: LoadOptions) -> LanguageModel:
    """The table's opener for a model folder."""
    from cslm.runtime.compute import Compute

    return _configured(load_on(path, Compute.from_options(options)), options)


def open_backoff(path: FilePath, options: LoadOptions) -> LanguageModel:
    """The table's opener for an ARPA file or a KenLM binary."""
    file = Path(path)
    if not lexists(path):  # which no other kind has recognised
        raise InputError(f"{path}: no such file; check the path{hub_hint(path)}")
    if (file.name == CONFIG or file.suffix == ".safetensors") and is_pretrained(file.parent):
        raise InputError(f"{path}: is one file of a Hugging Face model; name its folder")
    # Importing torch takes seconds, so only options that torch must check pay for it.
    if options.devices[0] in ("auto", "cpu") and options.precision != "bf16" and not options.fused:
        return _configured(_lone_backoff(path, options.threads), options)
    return open_folder(path, options)


def load_on(path: FilePath, compute: "Compute") -> LanguageModel:
    """A model folder or a back-off model's file, ready to score on that device."""
    from cslm.mixture.store import read_model

    model = read_model(Path(path), compute) if Path(path).is_dir() else _lone_backoff(path, compute.threads)
    return placed(model, compute)


def placed(model: LanguageModel, compute: "Compute") -> LanguageModel:
    """The model, with its grouping and mixing moved to any GPU. A model that reads sources stays as it is."""
    if model.reads_source or not compute.scores_in_tensors:
        return model
    from cslm.mixture.device_placement import Device

    return replace(model, placement=Device(compute))


def _configured(model: LanguageModel, options: LoadOptions) -> LanguageModel:
    share = model.unknown_log_share if options.unknown_mass == "share" else 0.0
    return replace(model, unknown_log_share=share, memory=options.memory, threads=options.threads)


def _lone_backoff(path: FilePath, threads: int | None) -> LanguageModel:
    backoff = read_backoff(path, threads)
    return replace(LanguageModel.of(backoff), unknown_log_share=unknown_log_share(backoff))

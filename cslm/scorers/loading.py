"""Opens whatever `model=` names."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from cslm.backoff import read_backoff
from cslm.disk.files import FilePath, paths_of
from cslm.disk.links import Origin, check_linkable
from cslm.disk.pretrained_files import is_causal
from cslm.errors import InputError, check_choice
from cslm.interfaces import SentenceScorer
from cslm.mixture.model import DEFAULT_MEMORY, LanguageModel
from cslm.mixture.unknown_words import UNKNOWN_MASSES, unknown_log_share
from cslm.text.units import Units

if TYPE_CHECKING:
    from cslm.pretrained.model import CausalModel
    from cslm.runtime.compute import Compute

Scorer = TypeVar("Scorer", bound=SentenceScorer)


def load(
    path: FilePath,
    *,
    device: str = "auto",
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    precision: str = "float32",
    fused: bool = False,
    unknown_mass: str = "share",
    **units: Any,
) -> "LanguageModel | CausalModel":
    """Open a model folder, an ARPA file, a KenLM binary, or a Hugging Face model as `hf:NAME` or a folder.

    `memory` bounds scoring's work on the host, in megabytes; on a GPU, batches follow its free memory.
    `precision` is float32 or bf16, and `fused` chooses the Triton kernel: see docs/gpu.md.
    `unknown_mass="whole"` gives an unknown word all of <unk>'s probability, as KenLM does.
    `units` are switches such as `lowercase`, for all that the model scores.
    """
    (path,) = paths_of([path])
    if memory < 1:
        raise InputError(f"memory={memory}: must be 1 or more, in megabytes")
    check_choice("unknown_mass", unknown_mass, UNKNOWN_MASSES)
    origin, keys = Origin(path), Units(**units)

    def configured(model: LanguageModel) -> LanguageModel:
        share = model.unknown_log_share if unknown_mass == "share" else 0.0
        return replace(model, unknown_log_share=share, memory=memory, units=model.units | keys, origin=origin)

    # Importing torch takes seconds: only networks, or settings to be checked, pay for it.
    is_file = not (Path(path).is_dir() or is_causal(path))
    if is_file and device in ("auto", "cpu") and precision == "float32" and not fused:
        return configured(_lone_backoff(path))
    from cslm.runtime.compute import Compute

    compute = Compute.choose(device, threads, precision=precision, fused=fused)
    if is_causal(path):
        from cslm.pretrained.model import CausalModel

        return CausalModel(path, compute, keys)
    return configured(load_on(path, compute))


def load_word_model(path: FilePath, **options: Any) -> LanguageModel:
    """For work that goes word by word."""
    model = None if is_causal(path) else load(path, **options)
    if not isinstance(model, LanguageModel):
        raise InputError(
            f"{path}: predicts subwords, and this needs a model of words; rescore with it instead"
        )
    return model


def load_linked(path: Path, load: Callable[[Path], Scorer]) -> Scorer:
    """For an output that links to the model: the link will be to the very bytes that are read now."""
    check_linkable(path)
    model = load(path)
    if model.origin:
        model.origin.pin()
    return model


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

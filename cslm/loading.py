"""Opens whatever `model=` names."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cslm.backoff import read_backoff
from cslm.causal.names import is_causal
from cslm.disk.files import FilePath, paths_of
from cslm.errors import InputError
from cslm.model import DEFAULT_MEMORY, LanguageModel

if TYPE_CHECKING:
    from cslm.causal.model import CausalModel
    from cslm.compute import Compute


def load(
    path: FilePath,
    *,
    device: str = "auto",
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    precision: str = "float32",
    fused: bool = False,
) -> "LanguageModel | CausalModel":
    """Open a model folder, an ARPA file, a KenLM binary, or a Hugging Face model as `hf:NAME` or a folder.

    `memory` bounds scoring's work on the host, in megabytes; on a GPU, batches follow its free memory.
    `precision` is float32 or bf16, and `fused` chooses the Triton kernel: see docs/gpu.md.
    """
    (path,) = paths_of([path])
    if memory < 1:
        raise InputError(f"memory={memory}: must be 1 or more, in megabytes")
    # Importing torch takes seconds: only networks, or settings to be checked, pay for it.
    is_file = not (Path(path).is_dir() or is_causal(path))
    if is_file and device in ("auto", "cpu") and precision == "float32" and not fused:
        return replace(_lone_backoff(path), memory=memory)
    from cslm.compute import Compute

    compute = Compute.choose(device, threads, precision=precision, fused=fused)
    if is_causal(path):
        from cslm.causal.model import CausalModel

        return CausalModel(path, compute)
    return replace(load_on(path, compute), memory=memory)


def load_word_model(path: FilePath, **options: Any) -> LanguageModel:
    """For work that goes word by word."""
    model = None if is_causal(path) else load(path, **options)
    if not isinstance(model, LanguageModel):
        raise InputError(
            f"{path}: predicts subwords, and this needs a model of words; rescore with it instead"
        )
    return model


def load_on(path: FilePath, compute: "Compute") -> LanguageModel:
    from cslm.store import read_model

    return placed(read_model(Path(path), compute) if Path(path).is_dir() else _lone_backoff(path), compute)


def placed(model: LanguageModel, compute: "Compute") -> LanguageModel:
    """The model, grouping and mixing where its networks run if that is a GPU, unless it reads sources."""
    from cslm.gpu.placement import Device

    is_movable = compute.scores_in_tensors and not model.reads_source
    return replace(model, placement=Device(compute)) if is_movable else model


def _lone_backoff(path: FilePath) -> LanguageModel:
    return LanguageModel.of(read_backoff(path))

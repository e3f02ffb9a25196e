"""Opens whatever `model=` names."""

from dataclasses import replace
from pathlib import Path

from cslm.backoff import read_backoff
from cslm.errors import InputError
from cslm.files import FilePath
from cslm.mixture import Mixture
from cslm.model import DEFAULT_MEMORY, LanguageModel


def load(
    path: FilePath, *, device: str = "auto", threads: int | None = None, memory: int = DEFAULT_MEMORY
) -> LanguageModel:
    """Open a model folder, an ARPA file or a KenLM binary. `memory` bounds scoring's work, in megabytes."""
    if memory < 1:
        raise InputError(f"memory={memory}: must be 1 or more, in megabytes")
    # Importing torch takes seconds: only networks, or a device to be checked, pay for it.
    if Path(path).is_dir() or device not in ("auto", "cpu"):
        from cslm.compute import Compute
        from cslm.store import read_model

        compute = Compute.choose(device, threads)
        if Path(path).is_dir():
            return replace(read_model(Path(path), compute), memory=memory)
    return LanguageModel(Mixture({"backoff": read_backoff(path)}, [1.0]), memory=memory)

"""Opens whatever `model=` names."""

from dataclasses import replace
from pathlib import Path

from cslm.backoff import read_backoff
from cslm.files import FilePath
from cslm.mixture import Mixture
from cslm.model import DEFAULT_MEMORY, LanguageModel


def load(
    path: FilePath, *, device: str = "auto", threads: int | None = None, memory: int = DEFAULT_MEMORY
) -> LanguageModel:
    """Open a model folder, an ARPA file or a KenLM binary. `memory` bounds scoring's work, in megabytes."""
    if not Path(path).is_dir():
        return LanguageModel(Mixture({"backoff": read_backoff(path)}, [1.0]), memory=memory)
    # Only a folder has networks, so only a folder pays for importing torch.
    from cslm.compute import Compute
    from cslm.store import read_model

    return replace(read_model(Path(path), Compute.choose(device, threads)), memory=memory)

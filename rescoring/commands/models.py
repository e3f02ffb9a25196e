"""Opens the models that a command names."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from rescoring.commands.config import Common

if TYPE_CHECKING:
    from cslm.model import LanguageModel


def load_models(paths: Iterable[Path], config: Common) -> "list[LanguageModel]":
    from cslm.loading import load

    return [load(path, device=config.device, threads=config.threads, memory=config.memory) for path in paths]

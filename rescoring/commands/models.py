"""Opens the models that a command names."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from rescoring.commands.config import Common

if TYPE_CHECKING:
    from cslm.model import LanguageModel


def load_models(paths: Iterable[Path], config: Common) -> "list[LanguageModel]":
    from cslm.loading import load

    settings = {key: getattr(config, key) for key in ("threads", "memory", "precision", "fused")}
    return [load(path, device=config.device[0], **settings) for path in paths]

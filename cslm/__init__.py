"""Language models: back-off tables, continuous-space networks and their mixtures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cslm.errors import InputError

if TYPE_CHECKING:
    from cslm.jobs.estimate import estimate
    from cslm.jobs.mix import mix
    from cslm.jobs.train import train
    from cslm.scorers.loading import load
    from cslm.training.recipe import Recipe

__all__ = ["InputError", "Recipe", "estimate", "load", "mix", "train"]

# Importing Lightning takes seconds.
_LAZY = {
    "Recipe": "training.recipe",
    "estimate": "jobs.estimate",
    "load": "scorers.loading",
    "mix": "jobs.mix",
    "train": "jobs.train",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'cslm' has no attribute {name!r}")
    return getattr(import_module(f"cslm.{_LAZY[name]}"), name)

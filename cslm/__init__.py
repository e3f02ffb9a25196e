"""Language models: back-off tables, continuous-space networks and their mixtures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cslm.errors import InputError

if TYPE_CHECKING:
    from cslm.estimating import estimate
    from cslm.loading import load
    from cslm.mixing import mix
    from cslm.recipe import Recipe
    from cslm.training import train

__all__ = ["InputError", "Recipe", "estimate", "load", "mix", "train"]

# Importing Lightning takes seconds.
_LAZY = {
    "Recipe": "recipe",
    "estimate": "estimating",
    "load": "loading",
    "mix": "mixing",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'cslm' has no attribute {name!r}")
    return getattr(import_module(f"cslm.{_LAZY[name]}"), name)

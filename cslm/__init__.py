"""Language models: back-off tables, continuous-space networks and their mixtures."""

from typing import TYPE_CHECKING, Any

from cslm.errors import InputError
from cslm.runtime.lazy_names import imported

if TYPE_CHECKING:
    from cslm.jobs.estimate import estimate
    from cslm.jobs.load import load
    from cslm.jobs.mix import mix
    from cslm.jobs.perplexity import perplexity
    from cslm.jobs.score import score
    from cslm.jobs.train import train
    from cslm.training.recipe import Recipe

__all__ = ["InputError", "Recipe", "estimate", "load", "mix", "perplexity", "score", "train"]


def __getattr__(name: str) -> Any:
    return imported(__name__, name, {"Recipe": "training.recipe"})

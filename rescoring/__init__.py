"""Making, rescoring, tuning and reranking n-best lists."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rescoring.steps.build import build
    from rescoring.steps.evaluate import evaluate
    from rescoring.steps.in_memory import rerank_strings, tune_strings
    from rescoring.steps.rerank import rerank
    from rescoring.steps.rescore import rescore
    from rescoring.steps.translate import translate
    from rescoring.steps.tune import tune

__all__ = ["build", "evaluate", "rerank", "rerank_strings", "rescore", "translate", "tune", "tune_strings"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rescoring' has no attribute {name!r}")
    module = "in_memory" if name.endswith("_strings") else name
    return getattr(import_module(f"rescoring.steps.{module}"), name)  # late, so that help is quick

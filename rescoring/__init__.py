"""Making, rescoring, tuning and reranking n-best lists, from text or from speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rescoring.steps.build import build
    from rescoring.steps.confusion import confusion
    from rescoring.steps.evaluate import evaluate
    from rescoring.steps.in_memory import rerank_strings, tune_strings
    from rescoring.steps.rerank import rerank
    from rescoring.steps.rescore import rescore
    from rescoring.steps.restore import punctuate, recase
    from rescoring.steps.translate import translate
    from rescoring.steps.tune import tune
    from rescoring.steps.web_model import web_model

__all__ = [
    "build",
    "confusion",
    "evaluate",
    "punctuate",
    "recase",
    "rerank",
    "rerank_strings",
    "rescore",
    "translate",
    "tune",
    "tune_strings",
    "web_model",
]

_MODULES = {
    "punctuate": "restore",
    "recase": "restore",
    "rerank_strings": "in_memory",
    "tune_strings": "in_memory",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rescoring' has no attribute {name!r}")
    return getattr(import_module(f"rescoring.steps.{_MODULES.get(name, name)}"), name)  # late, for quick help

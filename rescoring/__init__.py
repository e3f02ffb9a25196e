"""Making, rescoring, tuning and reranking n-best lists, from text or from speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rescoring.jobs.build import build
    from rescoring.jobs.confusion import confusion
    from rescoring.jobs.evaluate import evaluate
    from rescoring.jobs.rerank import rerank
    from rescoring.jobs.rescore import rescore
    from rescoring.jobs.restore import punctuate, recase
    from rescoring.jobs.strings import rerank_strings, tune_strings
    from rescoring.jobs.translate import translate
    from rescoring.jobs.tune import tune
    from rescoring.jobs.web_model import web_model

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
    "rerank_strings": "strings",
    "tune_strings": "strings",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'rescoring' has no attribute {name!r}")
    return getattr(import_module(f"rescoring.jobs.{_MODULES.get(name, name)}"), name)  # late, for quick help

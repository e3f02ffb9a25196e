"""Making, rescoring, tuning and reranking n-best lists, from text or from speech."""

from typing import TYPE_CHECKING, Any

from cslm.runtime.lazy_names import imported

if TYPE_CHECKING:
    from rescoring.experiments.job import experiment
    from rescoring.jobs.build import build
    from rescoring.jobs.confusion import confusion
    from rescoring.jobs.convert import convert
    from rescoring.jobs.demo import demo
    from rescoring.jobs.evaluate import evaluate
    from rescoring.jobs.punctuate import punctuate
    from rescoring.jobs.recase import recase
    from rescoring.jobs.recognize import recognize
    from rescoring.jobs.rerank import rerank
    from rescoring.jobs.reranker import Reranker
    from rescoring.jobs.rescore import rescore
    from rescoring.jobs.run import run
    from rescoring.jobs.strings import rerank_strings, tune_strings
    from rescoring.jobs.tokenize import tokenize
    from rescoring.jobs.translate import translate
    from rescoring.jobs.tune import tune
    from rescoring.jobs.web_model import web_model
    from rescoring.recognition.ctc.decoder import CtcDecoder
    from rescoring.recognition.transcripts import Transcript
    from rescoring.reranking.requests import Ranked

__all__ = [
    "CtcDecoder",
    "Ranked",
    "Reranker",
    "Transcript",
    "build",
    "confusion",
    "convert",
    "demo",
    "evaluate",
    "experiment",
    "punctuate",
    "recase",
    "recognize",
    "rerank",
    "rerank_strings",
    "rescore",
    "run",
    "tokenize",
    "translate",
    "tune",
    "tune_strings",
    "web_model",
]

_MODULES = {
    "CtcDecoder": "recognition.ctc.decoder",
    "Ranked": "reranking.requests",
    "Reranker": "jobs.reranker",
    "Transcript": "recognition.transcripts",
    "experiment": "experiments.job",
    "rerank_strings": "jobs.strings",
    "tune_strings": "jobs.strings",
}


def __getattr__(name: str) -> Any:
    return imported(__name__, name, _MODULES)

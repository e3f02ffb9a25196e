"""What the project offers to programs, as lines of text.

.venv/bin/python -m tests.release.interface > tests/release/interface.txt
"""

import inspect

import cslm
import rescoring
from cslm.interfaces import Perplexity, PerplexityReport, WordScore
from cslm.mixture.model import LanguageModel
from cslm.options import UNKNOWN_MASSES
from cslm.pretrained.causal import CausalModel
from cslm.runtime.options import REQUIRED
from cslm.runtime.presets import CONF
from rescoring.cli import COMMANDS
from rescoring.cli.schema import command_keys
from rescoring.features.catalogue import LIST_FEATURES
from rescoring.metrics.catalogue import METRICS
from rescoring.nbest import options
from rescoring.nbest.formats.catalogue import LIST_FORMATS, OUT_FORMATS
from rescoring.speech.options import INPUT_FORMATS
from rescoring.translation.recipe import SYMMETRISATIONS, SYSTEM_KINDS
from rescoring.tuning.options import METHODS as TUNING_METHODS

CHOICES = {
    "features": LIST_FEATURES,
    "format": LIST_FORMATS,
    "input_format": INPUT_FORMATS,
    "kind": SYSTEM_KINDS,
    "method": TUNING_METHODS,
    "metric": METRICS,
    "out_format": OUT_FORMATS,
    "rank_by": options.RANKINGS,
    "segments": options.SEGMENT_CHOICES,
    "unknown_mass": UNKNOWN_MASSES,
    "symmetrize": SYMMETRISATIONS,
}
METHODS = ("score", "word_scores", "next_words", "perplexity")


def offered():
    """Each name, and its words: keys, choices, fields or parameters."""
    for command in COMMANDS:
        yield (
            f"cslm {command}",
            list(dict.fromkeys(part for key in command_keys(command) for part in (key.split(".")[0], key))),
        )
    for group in ("data", "ensemble", "launcher", "setup", "sweep"):
        yield f"{group}=", sorted(path.stem for path in (CONF / group).glob("*.yaml"))
    for key, choices in CHOICES.items():
        yield f"{key}=", list(choices)
    for package in cslm, rescoring:
        for name in package.__all__:
            yield f"{package.__name__}.{name}", _parameters(getattr(package, name))
    yield "cslm.Recipe.preset", _parameters(cslm.Recipe.preset)
    for name in "load", "rerank", "rerank_many":
        yield f"rescoring.Reranker.{name}", _parameters(getattr(rescoring.Reranker, name))
    for name in "decode", "decode_many", "checked", "stream":
        yield f"rescoring.CtcDecoder.{name}", _parameters(getattr(rescoring.CtcDecoder, name))
    for model in LanguageModel, CausalModel:
        for name in METHODS:
            yield f"{model.__name__}.{name}", _parameters(getattr(model, name))
    for record in Perplexity, PerplexityReport, rescoring.Ranked, WordScore:
        yield record.__name__, _parameters(record)


def _parameters(function):
    """One that can be positional has its place, and one that must be given has a star."""
    if function is cslm.InputError:
        return [base.__name__ for base in function.__bases__]
    if function is rescoring.Reranker:  # only `load` makes one
        return []
    words = []
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        prefix = f"{place}:" * (each.kind is each.POSITIONAL_OR_KEYWORD)
        words.append(prefix + each.name + "*" * (each.default in (each.empty, REQUIRED)))
    return words


if __name__ == "__main__":
    for name, words in offered():
        print(f"{name}\t{' '.join(words)}")

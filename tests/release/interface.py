"""What the project offers to programs, as lines of text.

.venv/bin/python -m tests.release.interface > tests/release/interface.txt
"""

import inspect
from dataclasses import fields
from importlib import import_module

import cslm
import rescoring
from cslm.interfaces import Perplexity, PerplexityReport, WordScore
from cslm.mixture.model import LanguageModel
from cslm.mixture.unknown_words import UNKNOWN_MASSES
from cslm.pretrained.model import CausalModel
from cslm.text.units import Units
from cslm.training.recipe import CONF
from rescoring.cli import COMMANDS
from rescoring.cli.config import key_types
from rescoring.features.names import LABELS
from rescoring.jobs.strings import Ranked
from rescoring.metrics.catalogue import METRICS
from rescoring.metrics.conventions import COMPARING_KEYS
from rescoring.nbest import options
from rescoring.speech import reading
from rescoring.translation.recipe import KINDS, SYMMETRISATIONS, SystemRecipe
from rescoring.tuning import search

CHOICES = {
    "features": LABELS,
    "format": options.FORMATS,
    "input_format": reading.FORMATS,
    "kind": KINDS,
    "method": search.METHODS,
    "metric": METRICS,
    "out_format": options.OUT_FORMATS,
    "rank_by": options.RANKINGS,
    "unknown_mass": UNKNOWN_MASSES,
    "symmetrize": SYMMETRISATIONS,
}
UNIT_KEYS, HEARING_KEYS = (
    [field.name for field in fields(group)] for group in (Units, reading.LatticeOptions)
)
GATHERED = {
    "hearing": HEARING_KEYS,
    "settings": [*(field.name for field in fields(SystemRecipe)), *HEARING_KEYS],
    "units": UNIT_KEYS,
    "comparing": COMPARING_KEYS,
    "lattice_and_comparing": [*COMPARING_KEYS, *HEARING_KEYS],
    "switches": list(dict.fromkeys([*UNIT_KEYS, *COMPARING_KEYS])),
}
METHODS = ("score", "word_scores", "next_words", "perplexity")


def offered():
    """Each name, and its words: keys, choices, fields or parameters."""
    for command in COMMANDS:
        yield f"cslm {command}", list(key_types(import_module(f"rescoring.cli.commands.{command}").Config))
    for group in ("data", "ensemble", "launcher", "setup", "sweep"):
        yield f"{group}=", sorted(path.stem for path in (CONF / group).glob("*.yaml"))
    for key, choices in CHOICES.items():
        yield f"{key}=", list(choices)
    for package in cslm, rescoring:
        for name in package.__all__:
            yield f"{package.__name__}.{name}", _parameters(getattr(package, name))
    yield "cslm.Recipe.preset", _parameters(cslm.Recipe.preset)
    for model in LanguageModel, CausalModel:
        for name in METHODS:
            yield f"{model.__name__}.{name}", _parameters(getattr(model, name))
    for record in Perplexity, PerplexityReport, Ranked, WordScore:
        yield record.__name__, _parameters(record)


def _parameters(function):
    """One that can be positional has its place, and one that must be given has a star."""
    if function is cslm.InputError:
        return [base.__name__ for base in function.__bases__]
    words = []
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind is each.VAR_KEYWORD:
            words += GATHERED[each.name]
        else:
            prefix = f"{place}:" * (each.kind is each.POSITIONAL_OR_KEYWORD)
            words.append(prefix + each.name + "*" * (each.default is each.empty))
    return words


if __name__ == "__main__":
    for name, words in offered():
        print(f"{name}\t{' '.join(words)}")

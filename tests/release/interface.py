"""What the project offers to programs, as lines of text.

.venv/bin/python -m tests.release.interface > tests/release/interface.txt
"""

import inspect
from importlib import import_module

import cslm
import rescoring
from cslm.causal.model import CausalModel
from cslm.interfaces import Perplexity, PerplexityReport, WordScore
from cslm.model import LanguageModel
from cslm.recipe import CONF
from rescoring.commands import COMMANDS
from rescoring.commands.config import key_types
from rescoring.steps.in_memory import Ranked

METHODS = ("score", "word_scores", "next_words", "perplexity")


def offered():
    """Each name, and its words: keys, choices, fields or parameters."""
    for command in COMMANDS:
        yield f"cslm {command}", list(key_types(import_module(f"rescoring.commands.{command}").Config))
    for group in ("data", "ensemble", "launcher", "setup", "sweep"):
        yield f"{group}=", sorted(path.stem for path in (CONF / group).glob("*.yaml"))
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
        prefix = {each.POSITIONAL_OR_KEYWORD: f"{place}:", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        is_needed = each.default is each.empty and each.kind is not each.VAR_KEYWORD
        words.append(prefix + each.name + "*" * is_needed)
    return words


if __name__ == "__main__":
    for name, words in offered():
        print(f"{name}\t{' '.join(words)}")

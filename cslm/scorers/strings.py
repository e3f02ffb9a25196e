"""A user's function from strings to scores, adapted to what the jobs ask of a scorer."""

import inspect
import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from copy import copy
from functools import partial
from numbers import Real
from threading import Lock
from typing import Any, Self

import numpy as np

from cslm.errors import InputError
from cslm.interfaces import Lines, Perplexity, PerplexityReport, SentenceScorer, SentenceScores
from cslm.runtime.decisions import announce
from cslm.text.matching import Matching, Say
from cslm.text.sentences import Text, as_text
from cslm.text.units import SWITCHES, Units

_SMALLEST_SCORE = 1e-5


class StringScorer(SentenceScorer):
    """A `SentenceScorer` made from a function, or from an object's `score` method.

    docs/reference/python.md says what it may offer. A model that wants text as arrays, without the cost of
    strings, subclasses `SentenceScorer` instead.

    Args:
        scorer: The function or the object.
        installed_name: The name that opened it, if it was not given as an object.
    """

    # No switch is left open, so none is guessed: nothing tells which spelling such a scorer wants.
    units = Units(**dict.fromkeys(SWITCHES, False))
    _refuses_tiny_scores = True

    def __init__(self, scorer: Any, installed_name: str | None = None) -> None:
        if type(scorer).__module__.partition(".")[0] in ("transformers", "peft"):  # callable, but on tokens
            raise InputError(
                f"{type(scorer).__name__}: an object of transformers is no scorer; give the model's name as "
                "hf:NAME, or save it and its tokeniser with save_pretrained and give that folder"
            )
        self._score = scorer.score if callable(getattr(scorer, "score", None)) else scorer
        if isinstance(scorer, type) or not callable(self._score):
            raise InputError(
                f"{installed_name or reprlib.repr(scorer)}: is no model; give a path, the result of "
                "cslm.load, a function from strings to scores, or an object whose score method is one"
            )
        self.own_name, self.is_installed = installed_name or _own_name(scorer), bool(installed_name)
        self._reads_source = bool(getattr(scorer, "reads_source", _requires_sources(self._score)))
        self.reads_prose = bool(getattr(scorer, "reads_prose", False))
        self.reads_context = self.reads_prompt = _has_parameter(self._score, "contexts")
        self.feature_name = getattr(scorer, "feature_name", None)
        self._count_unknown = getattr(scorer, "count_unknown_words", None)
        self._lock = Lock()  # few models are safe to call from two threads at once

    @property
    def reads_source(self) -> bool:
        return self._reads_source

    def for_requests(self, by_member: bool = False) -> Self:
        """A run has been tuned with it, so one request's tiny scores are no mistake."""
        lenient = copy(self)
        lenient._refuses_tiny_scores = False
        return lenient

    def score(self, sentences: Iterable[str], sources: Iterable[str] | None = None) -> np.ndarray:
        """The score of each sentence."""
        written, own_sources = list(sentences), None if sources is None else list(sources)
        lines = Lines(as_text(written, own_sources), written, own_sources)
        return self.score_lines(lines, Matching(self.units)).log_probs[0]

    def score_lines(
        self, lines: Lines, matching: Matching, by_member: bool = False, say: Say = announce
    ) -> SentenceScores:
        """Score each distinct line once, or once with each of its sources and contexts.

        The scorer sees the lines exactly as they were written, unless a switch is on.
        """
        shown = list(matching.target.applied(lines.text) if matching.target.switches_on else lines.written)
        if lines.prose and self.reads_prose:
            shown = list(map(lines.prose, shown))
        more = {"sources": self._sources_of(lines)} if self.reads_source else {}
        if self.reads_context:
            more["contexts"] = lines.contexts(matching.target, self.reads_prose)
        pairs = list(zip(shown, *more.values(), strict=True))
        places = {pair: place for place, pair in enumerate(dict.fromkeys(pairs))}
        distinct = [pair[0] for pair in places]
        keywords = {name: [pair[at] for pair in places] for at, name in enumerate(more, 1)}
        with self._lock:
            scores = self._numbers(self._score(distinct.copy(), **keywords), distinct, "score")
            if self._refuses_tiny_scores and len(set(scores)) > 1 and np.abs(scores).max() < _SMALLEST_SCORE:
                raise InputError(
                    f"the scorer {self.name} returned only scores below {_SMALLEST_SCORE}, which features "
                    "round to 0; return natural logs, not probabilities"
                )
            unknown = np.zeros(len(distinct))
            if self._count_unknown:
                unknown = self._numbers(self._count_unknown(distinct.copy()), distinct, "unknown-word count")
        rows = [places[pair] for pair in pairs]
        return SentenceScores(scores[None, rows], unknown[rows].astype(np.int64))

    def score_text(self, text: Text, by_member: bool = False) -> SentenceScores:
        return self.score_lines(Lines(text, text, text.sources and text.sources.text), Matching(self.units))

    def perplexity(self, sentences: Text) -> PerplexityReport:
        """Per word. Only whole sentences have scores, so unknown words cannot be left out."""
        scores, words = self.score_text(sentences), len(sentences.tokens) + len(sentences)
        value = float(np.exp(-scores.log_probs.sum() / words))
        unknown_words = int(scores.unknown_words.sum())
        return PerplexityReport(len(sentences), words, unknown_words, Perplexity(value, value), {})

    def _sources_of(self, lines: Lines) -> list[str]:
        if not lines.text.sources:
            raise InputError(f"the scorer {self.name} reads each sentence's source; give those with source=")
        by_number = dict(enumerate(lines.written_sources or ()))
        return [by_number.get(number, "") for number in lines.text.sources.numbers.tolist()]

    def _numbers(self, returned: Any, lines: Sequence[str], noun: str) -> np.ndarray:
        def refusal(fault: str, remedy: str = f"return one {noun} for each, in order") -> InputError:
            return InputError(f"the scorer {self.name} returned {fault}; {remedy}")

        returned = _plain(returned)
        if isinstance(returned, str | bytes | Mapping | Set) or not isinstance(returned, Iterable):
            raise refusal(f"{_shown(returned)} for a list of sentences")
        values = list(map(_plain, returned))
        if len(values) != len(lines):
            raise refusal(f"{len(values)} {noun}s for {len(lines)} sentences")
        for value, line in zip(values, lines, strict=True):
            if not (isinstance(value, Real) and math.isfinite(value)):
                remedy = "give an impossible sentence a score well below the rest"
                raise refusal(
                    f"{_shown(value)} for {line[:60]!r}",
                    remedy if value == -math.inf else f"each {noun} must be one finite number",
                )
        return np.array(values, float)


def _own_name(scorer: Any) -> str:
    """The name of a function, of a partial's function or of an object's class, without its module."""
    if isinstance(scorer, partial):
        return _own_name(scorer.func)
    return getattr(scorer, "__qualname__", type(scorer).__name__).rpartition("<locals>.")[2]


def _requires_sources(function: Any) -> bool:
    with suppress(KeyError, ValueError):  # a built-in function may have no signature
        return inspect.signature(function).parameters["sources"].default is inspect.Parameter.empty
    return False


def _has_parameter(function: Any, name: str) -> bool:
    with suppress(ValueError):
        return name in inspect.signature(function).parameters
    return False


def _plain(value: Any) -> Any:
    """Arrays and tensors become Python's lists and numbers, whatever their device and precision."""
    return value.tolist() if hasattr(value, "tolist") else value


def _shown(value: Any) -> str:
    return " ".join(reprlib.repr(value).split())

"""Finds the switches under which a model knows a text's words, and refuses a text that none can cure.

Unknown words are the commonest reason for a model that makes things worse.

The first window of a file settles the switches for the rest. A word model's own methods, such as `score`,
match what they are given and refuse nothing. A pretrained model's methods take the text as it is, but for the
switches that were given to `cslm.load`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np

from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.scripts import UNSPACED
from cslm.text.selections import sentences_of
from cslm.text.sentences import Sources, Text
from cslm.text.spelling import ESCAPE
from cslm.text.strays import RARELY, fitting_switches, vocabulary_sample, with_strays_cured
from cslm.text.units import AS_WRITTEN, EXCLUSIVE_SWITCHES, Units, has_subwords
from cslm.text.vocabulary import UNKNOWN, Vocabulary

SAMPLED_SENTENCES = 5000
_EXAMPLES = 5
# A switch must cure a hundredth of all words, or else a quarter of the unknown ones and a thousandth of all.
_SURE_GAIN, _LEAST_CURED, _LEAST_GAIN = 0.01, 0.25, 0.001
_NEARLY_ALL, _MANY = 0.8, 0.15  # shares of the running words

Say = Callable[[str], None]  # is told of each decision


class KnownWords(NamedTuple):
    """A model's vocabularies. One that spells out any word, as pretrained ones do, has none."""

    target: Vocabulary | None
    source: Vocabulary | None = None


class Matching(NamedTuple):
    """The switches under which a model reads a text, and those under which it reads the text's sources."""

    target: Units = AS_WRITTEN
    source: Units = AS_WRITTEN
    cures_strays: bool = True

    @classmethod
    def of_keys(cls, keys: Units) -> Self:
        """The user's switches. One that is on is for the target; one that is off holds for the source too."""
        left_open: dict[str, Any] = dict.fromkeys(keys.switches_on)
        return cls(keys, replace(keys, **left_open) if left_open else keys)

    def overridden(self, keys: Units) -> Self:
        """This matching, with the switches that `keys` sets in place of those that were settled earlier."""

        def side(units: Units, keys: Units) -> Units:
            given = {name: value for name, value in asdict(keys).items() if value is not None}
            given["allow_unknown"] |= units.allow_unknown
            return replace(units, **given)

        own = Matching.of_keys(keys)
        return self._replace(target=side(self.target, own.target), source=side(self.source, own.source))

    def settled(
        self, text: Text, known: KnownWords, name: str, say: Say = announce, opt_out: str = ""
    ) -> Self:
        """Turn on the open switches that make the text's words known, or refuse a text that none can cure.

        Args:
            text: The sentences to be scored, with their sources if the model reads those.
            known: The model's vocabularies.
            name: What messages call the model.
            say: Is told of each switch that is turned on.
            opt_out: The key that stops the guess, in a command that lacks the switches.
        """
        target, source = _settled(self.target, text, known.target, f"{name}: ", say, opt_out), self.source
        if text.sources and known.source:
            place = f"{name}: in the source, "
            source = _settled(source, text.sources.text, known.source, place, say, opt_out)
        return type(self)(target, source, self.cures_strays)

    def read(self, text: Text, known: KnownWords, name: str, say: Say = announce) -> Text:
        """Settle the switches for this one text, and apply them."""
        return self.settled(text, known, name, say).applied(text, known, name, say)

    def applied(self, text: Text, known: KnownWords, name: str, say: Say = announce) -> Text:
        """The text as the model reads it. Open switches still cure the stray words that need them."""
        text = self.target.applied(text, known.target)
        if known.target and self.cures_strays:
            text, used = with_strays_cured(text, known.target, self.target.open_switches)
            if used:
                say(f"{name}: some words are known to the model only in another spelling; {_remedy(used)}")
        if not (text.sources and self.source.switches_on):
            return text
        source = self.source.applied(text.sources.text, known.source)
        return replace(text, sources=Sources(source, text.sources.numbers))


def _guessed_units(keys: Units, text: Text, vocabulary: Vocabulary | None) -> Units:
    """`keys`, with those of its open switches turned on that make the text's words the model's."""
    if vocabulary is None:
        return keys | Units.of(set(_unlike_prose(keys.applied(text))).intersection(keys.open_switches))
    share = _unknown_share(keys, text, vocabulary)
    if share < _LEAST_GAIN:
        return keys
    fitting = _fitting_switches(keys.applied(text, vocabulary), vocabulary)
    names = [name for name in fitting if name in keys.open_switches]
    if "join_subwords" in names:  # no share can show what is lost where the pieces happen to be words
        return _guessed_units(replace(keys, join_subwords=True), text, vocabulary)
    if not names:
        return keys
    least_gain = max(_LEAST_GAIN, min(_SURE_GAIN, _LEAST_CURED * share))
    trials = [keys | Units.of(chosen) for chosen in _choices(names)]
    shares = [share, *(_unknown_share(each, text, vocabulary) for each in trials[1:])]  # the first adds none
    costs = np.add(shares, [least_gain * len(each.switches_on) for each in trials])
    return trials[np.argmin(costs)]


def conceivable_switches(text: Text, vocabulary: Vocabulary | None) -> list[str]:
    """The switches that might suit the text to a model with this vocabulary, however little they gain."""
    return _unlike_prose(text) if vocabulary is None else _fitting_switches(text, vocabulary)


def sample_of(text: Text) -> Text:
    """At most `SAMPLED_SENTENCES` evenly spread sentences of the text, with a vocabulary of their own."""
    if len(text) <= SAMPLED_SENTENCES:
        return text
    return sentences_of(text, np.arange(0, len(text), sampling_step(len(text)))).compacted()


def sampling_step(sentences: int) -> int:
    """How far apart the sampled sentences of a text are."""
    return 1 if sentences <= SAMPLED_SENTENCES else sentences // SAMPLED_SENTENCES + 1


def _settled(
    keys: Units, text: Text, vocabulary: Vocabulary | None, place: str, say: Say, opt_out: str
) -> Units:
    text = sample_of(text)
    if vocabulary and not keys.switches_on and not vocabulary.lacked(text.vocabulary.words):
        return keys
    units = _guessed_units(keys, text, vocabulary)
    if vocabulary and not keys.allow_unknown and (cause := _why_incurable(units, text, vocabulary)):
        # Someone who has turned the cure off has asked for these scores.
        freed = _guessed_units(Units.of(keys.switches_on), text, vocabulary)
        if _why_incurable(freed, text, vocabulary):
            raise InputError(
                f"{place}{_unknown_words(units, text, vocabulary)}; {cause}, or give allow_unknown=true"
            )
    if added := [name for name in units.switches_on if name not in keys.switches_on]:
        fault = (
            _unknown_words(keys, text, vocabulary)
            if vocabulary
            else "the text is unlike the prose that the model learned from"
        )
        say(f"{place}{fault}; {_remedy(added, opt_out)}")
    return units


def _remedy(switches: Sequence[str], opt_out: str = "") -> str:
    on, off = (" ".join(f"{name}={value}" for name in switches) for value in ("true", "false"))
    return f"it is scored with {on} ({opt_out or off} turns that off)"


def _choices(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Every set of the switches that can be on together, the smallest first."""
    for size in range(len(names) + 1):
        for chosen in combinations(names, size):
            if not any(one in chosen and other in chosen for one, other in EXCLUSIVE_SWITCHES):
                yield chosen


def _fitting_switches(text: Text, vocabulary: Vocabulary) -> list[str]:
    """The switches that suit the model. Even a cased model reads lower case better than upper case."""
    unknown = [text.vocabulary.words[word] for word in np.flatnonzero(_unknown_counts(text, vocabulary))]
    fitting = fitting_switches(unknown, vocabulary)
    is_needed = "lowercase" not in fitting and any(map(str.isupper, unknown)) and _is_in_upper_case(text)
    return ["lowercase", *fitting] if is_needed else fitting


def _is_in_upper_case(text: Text) -> bool:
    return _running_share(text, str.isupper, among=_is_long_and_cased) > _NEARLY_ALL


def _unlike_prose(text: Text) -> list[str]:
    """The switches that a model of ordinary prose needs. It has no unknown words to tell by."""
    tests = {
        "lowercase": _is_in_upper_case(text),
        "join_subwords": _running_share(text, lambda word: has_subwords([word])) > _LEAST_GAIN,
        "unescape": _running_share(text, ESCAPE.search) > _LEAST_GAIN,
    }
    return [name for name, is_needed in tests.items() if is_needed]


def _why_incurable(units: Units, text: Text, vocabulary: Vocabulary) -> str | None:
    """Why the scores would mean nothing, and what to do. Marks and numbers are known in any language."""
    text = units.applied(text, vocabulary)
    counts = _unknown_counts(text, vocabulary)
    if np.count_nonzero(counts) < 2:  # one unknown word may just be rare
        return None
    share = _running_share(text, lambda word: word not in vocabulary, among=lambda word: word.isalpha())
    share = max(share, counts.sum() / len(text.tokens))
    if share < _MANY:
        return None
    own, words = vocabulary_sample(vocabulary), text.vocabulary.words
    if sum(has_subwords([word]) for word in own) > RARELY * len(own) and not has_subwords(words):
        return "it was trained on subwords, so train it again with join_subwords=true"
    if share < _NEARLY_ALL:
        return None
    if _running_share(text, UNSPACED.search) > _NEARLY_ALL and any(map(UNSPACED.search, own)):
        return "segment the text as the model's was, or train the model with characters=true"
    return "no switch cures that, so check that the model is of this language"


def _unknown_words(units: Units, text: Text, vocabulary: Vocabulary) -> str:
    text = units.applied(text, vocabulary)
    counts = _unknown_counts(text, vocabulary)
    commonest = np.argsort(-counts, kind="stable")[:_EXAMPLES]
    examples = " ".join(text.vocabulary.words[word][:20] for word in commonest if counts[word])
    share = 100 * counts.sum() / len(text.tokens)
    return f"{share:.{0 if share >= 1 else 1}f}% of the words are unknown to the model, such as {examples!r}"


def _unknown_counts(text: Text, vocabulary: Vocabulary) -> np.ndarray:
    counts = text.counts() * (vocabulary.ids(text.vocabulary.words) == UNKNOWN)
    counts[UNKNOWN] = 0  # a literal <unk> is written as the model knows it
    return counts


def _unknown_share(units: Units, text: Text, vocabulary: Vocabulary) -> float:
    text = units.applied(text, vocabulary)
    return _unknown_counts(text, vocabulary).sum() / max(len(text.tokens), 1)


def _running_share(
    text: Text, has_trait: Callable[[str], object], among: Callable[[str], bool] = bool
) -> float:
    words = text.vocabulary.words
    counts = text.counts() * np.array(list(map(among, words)))
    return counts[np.array([bool(has_trait(word)) for word in words])].sum() / max(counts.sum(), 1)


def _is_long_and_cased(word: str) -> bool:
    """Words such as "I" and "A" say nothing about a text's case."""
    return len(word) > 1 and word.lower() != word.upper() and word != "<unk>"

"""The words that one system gets right and another wrong."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rescoring.metrics.alignments import Confusion, WordError


class WordCount(NamedTuple):
    """The errors on one word of the references, or the insertions of one word."""

    word: str
    is_inserted: bool
    errors: int
    confusions: list[tuple[Confusion, int]]  # those that the errors are part of, the commonest first


class WordChanges(NamedTuple):
    """Each list has the commonest word first. The errors fall by those fixed, less those broken."""

    fixed: list[WordCount]
    broken: list[WordCount]
    left: list[WordCount]  # all the errors after the change


def word_changes(before: Sequence[WordError], after: Sequence[WordError]) -> WordChanges:
    """Compare two systems' errors on the same sentences. A word that is wrong in a new way is not fixed."""
    return WordChanges(_by_word(_beyond(before, after)), _by_word(_beyond(after, before)), _by_word(after))


def _beyond(errors: Sequence[WordError], others: Sequence[WordError]) -> list[WordError]:
    """Those of the `errors` that have no counterpart among the `others`, on that word of that sentence."""
    ours, theirs = Counter(errors), Counter(others)
    counterparts = Counter(map(_place, (theirs - ours).elements()))
    beyond = []
    for error in (ours - theirs).elements():
        counterparts[_place(error)] -= 1
        if counterparts[_place(error)] < 0:
            beyond.append(error)
    return beyond


def _place(error: WordError) -> tuple[int, str, bool]:
    return error.sentence, error.word, error.is_inserted


def _by_word(errors: Iterable[WordError]) -> list[WordCount]:
    confusions: dict[tuple[str, bool], Counter[Confusion]] = {}
    for error in errors:
        confusions.setdefault((error.word, error.is_inserted), Counter())[error.confusion] += 1
    counts = (WordCount(*word, own.total(), own.most_common()) for word, own in confusions.items())
    return sorted(counts, key=lambda count: (-count.errors, count.word))

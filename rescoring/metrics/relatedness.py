"""Whether references belong to a list's sentences. A poor system must not be taken for a wrong file."""

import re
from collections.abc import Sequence

import numpy as np

from cslm.text.files.likeness import letter_runs, likeness
from cslm.text.scripts import UNSPACED
from cslm.text.units import joined_subwords
from cslm.text.vocabulary import composed

_LEAST_COMPARED, MOST_COMPARED = 20, 3000  # sentences
_MOST_SEARCHED = 100  # sentences whose references are looked for elsewhere
_MOST_WORDS = 2000  # that tell the language; a long text has some words of any other
_SHIFTS = (1, -1, 2, -2, 3, -3)
_STRETCH = 20  # sentences in a row that show a shift
_FOREIGN, _UNLIKE, _ALIKE = 0.15, 0.25, 0.6  # likenesses
_WORD = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})[^\W\d_])+")

_Runs = list[set[str]]  # each sentence's `letter_runs`


def why_unrelated(ids: Sequence[str], hypotheses: Sequence[str], references: Sequence[str]) -> str | None:
    """Why the references seem to be of other sentences, or out of order; or None if they do not.

    Args:
        ids: The sentences' ids, for the reason.
        hypotheses: One hypothesis for each sentence.
        references: One reference for each.
    """
    hypotheses, references = hypotheses[:MOST_COMPARED], references[:MOST_COMPARED]
    said, written = list(map(letter_runs, hypotheses)), list(map(letter_runs, references))
    own = _likenesses(said, written, 0)
    if own.mean() < _FOREIGN and _are_in_other_words(hypotheses, references):
        return "it has few of the list's words, as if it were in another language"
    if pair := _shifted(said, written, own) or _misplaced(said, written, own):
        first, second = (ids[row] for row in pair)
        return f"its lines are out of place: sentence {first}, for one, fits the reference of {second}"
    if len(own) >= _LEAST_COMPARED and _is_chance(said, written, own):
        return "each list is about as like another sentence's reference as its own"
    return None


def _likenesses(hypotheses: _Runs, references: _Runs, shift: int) -> np.ndarray:
    shift %= len(references)
    return np.array(list(map(likeness, hypotheses, references[shift:] + references[:shift])))


def _are_in_other_words(hypotheses: Sequence[str], references: Sequence[str]) -> bool:
    """However poor a system is, its commonest words are those of its language."""
    said, written = (
        _WORD.findall(composed(" ".join(map(joined_subwords, texts))).casefold())[:_MOST_WORDS]
        for texts in (hypotheses, references)
    )
    letters, others = "".join(said), "".join(written)
    if min(len(letters), len(others)) >= 40 and set(letters).isdisjoint(others):
        return True
    shares = (_share_known(said, set(written)), _share_known(written, set(said)))
    words = min(len(said), len(written))
    return words >= 100 and max(shares) < (0.3 if words >= 200 else 0.2)


def _share_known(words: list[str], known: set[str]) -> float:
    return sum(word in known for word in words) / max(len(words), 1)


def _shifted(hypotheses: _Runs, references: _Runs, own: np.ndarray) -> tuple[int, int] | None:
    """A sentence and its reference, in a stretch where nearly all fit a neighbour's far better."""
    if len(own) < _STRETCH or (_sums(own) > _UNLIKE * _STRETCH).all():
        return None
    for shift in _SHIFTS:
        other = _likenesses(hypotheses, references, shift)
        is_shifted = (_sums(other > own) >= 0.85 * _STRETCH) & (_sums(other) > 2.5 * _sums(own))
        is_shifted &= _sums(other) > _UNLIKE * _STRETCH
        if is_shifted.any():
            start = int(is_shifted.argmax())
            row = start + int(np.argmax((other - own)[start : start + _STRETCH]))
            return row, (row + shift) % len(own)
    return None


def _sums(values: np.ndarray) -> np.ndarray:
    return np.convolve(values, np.ones(_STRETCH), "valid")


def _misplaced(hypotheses: _Runs, references: _Runs, own: np.ndarray) -> tuple[int, int] | None:
    """A sentence and its reference, if many that are unlike their own are near copies of another's."""
    # Short sentences, such as "yes", recur by chance.
    unlike = [row for row in np.flatnonzero(own < _UNLIKE).tolist() if len(hypotheses[row]) >= 8]
    searched = unlike[:: len(unlike) // _MOST_SEARCHED + 1]
    found = {}  # by reference, since a poor system may say one thing again and again
    for row in searched:
        best, place = max((likeness(hypotheses[row], references[other]), other) for other in unlike)
        if best >= _ALIKE:
            found[place] = row
    if len(found) < max(2, 0.25 * len(searched)) or len(unlike) < 0.02 * len(own):
        return None
    place, row = next(iter(found.items()))
    return row, place


def _is_chance(hypotheses: _Runs, references: _Runs, own: np.ndarray) -> bool:
    """Whether the sentences' own references fit little better than others, and not significantly."""
    chance = np.mean([_likenesses(hypotheses, references, shift) for shift in _SHIFTS], axis=0)
    gains = own - chance
    is_significant = gains.mean() > 3 * gains.std() / np.sqrt(len(gains))
    is_telling = sum(map(len, hypotheses)) > len(hypotheses) and len(set(map(frozenset, references))) > 1
    return bool(is_telling and own.mean() < min(0.5, 1.5 * chance.mean() + 1e-9) and not is_significant)

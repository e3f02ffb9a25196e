"""Where two texts differ: in stretches between equal words, and in the pieces of those that sound alike."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from rescoring.corrections.words import Change, Phrase


class Difference(NamedTuple):
    """One text has its words from `start` to `stop` where the other has those from `begin` to `end`."""

    start: int
    stop: int
    begin: int
    end: int


def differences(one: Phrase, other: Phrase) -> list[Difference]:
    """The stretches between equal words, in an alignment with the fewest edits."""
    found: list[Difference] = []
    for tag, start, stop, begin, end in Levenshtein.opcodes(one, other).as_list():
        if tag != "equal":
            if found and (found[-1].stop, found[-1].end) == (start, begin):
                start, _, begin, _ = found.pop()
            found.append(Difference(start, stop, begin, end))
    return found


def runs_of_pieces(one: Phrase, other: Phrase, stretch: Difference, longest: int) -> Iterator[Difference]:
    """The `stretch` itself, and each run of its pieces that has at most `longest` words on either side.

    So "p m on" against "pm in" also gives "p m" against "pm", and "on" against "in".
    """
    yield stretch
    start, stop, begin, end = stretch
    if stop - start > 1 and end - begin > 1:
        cuts = _cuts(one[start:stop], other[begin:end])
        for number, (left, other_left) in enumerate(cuts):
            for right, other_right in cuts[number + 1 : number + 1 + longest]:
                run = Difference(start + left, start + right, begin + other_left, begin + other_right)
                is_short = max(right - left, other_right - other_left) <= longest
                if is_short and run != stretch and one[run.start : run.stop] != other[run.begin : run.end]:
                    yield run


def trimmed(words: Phrase, start: int, stop: int, written: Phrase) -> Change | None:
    """That change to `words`, without the words that it leaves as they are; or None if that is all."""
    while start < stop and written and words[start] == written[0]:
        start, written = start + 1, written[1:]
    while start < stop and written and words[stop - 1] == written[-1]:
        stop, written = stop - 1, written[:-1]
    return Change(start, stop, written) if start < stop or written else None


@lru_cache(maxsize=1 << 14)
def _cuts(one: Phrase, other: Phrase) -> list[tuple[int, int]]:
    """After how many words of each phrase their spaces meet, once their characters are aligned."""
    text, other_text = " ".join(one), " ".join(other)
    cuts = [(0, 0)]
    for block in Levenshtein.opcodes(text, other_text).as_matching_blocks():
        for shift in range(block.size):
            if text[block.a + shift] == " ":
                ends = block.a + shift + 1, block.b + shift + 1
                cuts.append((text.count(" ", 0, ends[0]), other_text.count(" ", 0, ends[1])))
    if len(cuts) == 1 and len(one) == len(other):  # as with characters, which have no spelling to go by
        return [(place, place) for place in range(len(one) + 1)]
    return [*cuts, (len(one), len(other))]

"""The best hypothesis of each list, and the file that holds them."""

from collections.abc import Callable, Mapping, Sequence
from typing import IO

import numpy as np

from cslm.runtime.decisions import announce
from rescoring.nbest.formats.catalogue import format_named
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import Edit
from rescoring.speech.confusion_networks import named_lines

# Returns the lists with any hypotheses that it adds, and a score for each hypothesis.
Ranking = Callable[[NBest], tuple[NBest, np.ndarray]]

_MOST_EMPTY_LINES = 100  # or one for each list; wider gaps show that the ids are no line numbers


def best_texts(nbest: NBest, scores: np.ndarray) -> dict[str, str]:
    """By sentence id."""
    return dict(zip(nbest.ids, nbest.texts.take(nbest.best(scores)), strict=True))


def best_edits(nbest: NBest, scores: np.ndarray) -> dict[str, tuple[Edit, ...]]:
    """By sentence id, how each best hypothesis was made that the decoder did not list."""
    chosen = () if nbest.edits is None else zip(nbest.ids, nbest.edits[nbest.best(scores)], strict=True)
    return {sentence: edits for sentence, edits in chosen if edits}


def write_edits(edits: Mapping[str, Sequence[Edit]], file: IO[bytes]) -> None:
    """A table with a header, and a line for each edit of each sentence."""
    rows = [("id", *Edit._fields), *((sentence, *each) for sentence, own in edits.items() for each in own)]
    file.write("".join("\t".join(row) + "\n" for row in rows).encode())


def write_best(
    texts: Mapping[str, str], file: IO[bytes], with_ids: bool | None = None, toolkit: str | None = None
) -> None:
    """A line for each sentence. Numbered ones stand on the lines of their references, or else have ids."""
    is_numbered = all(sentence.isdecimal() for sentence in texts)
    ids = sorted(texts, key=int) if is_numbered else list(texts)
    lines = [texts[sentence] for sentence in ids]
    if with_ids is None and not is_numbered:
        with_ids = True
    elif is_numbered and not with_ids:
        numbers, traits = list(map(int, ids)), format_named(toolkit) if toolkit else None
        # Lists may count from 1, or be a part of a set; but fairseq counts from 0, and skips long inputs.
        first = 0 if traits and traits.counts_from_zero else numbers[0]
        missing = numbers[-1] - first + 1 - len(set(numbers))
        gap = f"there is no list for {missing} of the sentences from {first} to {ids[-1]}"
        if first == 1 and not missing and with_ids is None and traits and traits.has_bars:
            announce(
                "the sentences are numbered from 1, so line 1 is sentence 1's; ids=true writes the numbers"
            )
        elif first == 0 and 0 < missing <= max(len(ids), _MOST_EMPTY_LINES) and len(set(numbers)) == len(ids):
            announce(f"{gap}, so each of those gets an empty line; ids=true writes ids instead")
            by_number = dict(zip(numbers, lines, strict=True))
            lines = [by_number.get(number, "") for number in range(numbers[-1] + 1)]
        elif missing and with_ids is None:
            announce(f"{gap}, so each line starts with its id; ids=false leaves them out")
            with_ids = True
    lines = named_lines(ids, lines) if with_ids else lines
    file.write("".join(f"{line}\n" for line in lines).encode())

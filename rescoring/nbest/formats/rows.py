"""What the formats without ids share: only the number of rows tells where a list ends."""

from collections.abc import Iterable, Iterator, Sized
from itertools import groupby, islice
from typing import TypeVar

from cslm.disk.stream import Stream
from cslm.runtime.plurals import counted
from cslm.text.files.ids import are_like_other_words, seem_ids
from rescoring.nbest.lists import LONGEST_LIST

_Row = TypeVar("_Row", bound=Sized)


def in_groups(
    rows: Iterable[tuple[int, _Row]], size: int, stream: Stream
) -> Iterator[list[tuple[int, _Row]]]:
    """The numbered `rows` of `stream`, `size` at a time. Any that are left over must be blank."""
    remaining, count, size = iter(rows), 0, min(size, LONGEST_LIST + 1)
    while len(group := list(islice(remaining, size))) == size:
        count += size
        yield group
    if any(row for _, row in group):
        fault = f"its {counted(count + len(group), 'line')} cannot fill lists of {size}"
        raise stream.error(None, f"{fault}; check beam_size=, and pad each short list with its last line")


def leading_id(hypotheses: Iterable[bytes]) -> str | None:
    """The first word, if the `hypotheses` seem to start with ids, which would be scored as words."""
    texts = [text for each in hypotheses if (text := each.decode(errors="replace").strip())]
    firsts = [first for first, _ in groupby(text.split()[0].removesuffix(":") for text in texts)]
    others = [word for text in texts for word in text.split()[1:]]
    are_spoken_digits = 2 * sum(map(str.isdecimal, others)) >= len(others)
    are_ids = seem_ids(firsts) and not (are_spoken_digits or are_like_other_words(firsts, texts))
    return firsts[0] if are_ids else None

"""N-best lists that a program holds as Python objects, in the place of a file."""

import math
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any

from cslm.disk.files import FilePath, Files
from cslm.disk.in_memory import with_ids
from cslm.errors import InputError
from cslm.options import InMemory


def list_records(keyword: str, lists: Any) -> Iterator[dict[str, Any]]:
    """Our JSON Lines, from a sequence of lists or a mapping from ids to lists.

    A list is its hypotheses, or a dictionary like a line of that format. A hypothesis is a string, a pair of
    its text and its score, or a dictionary.
    """
    for record, hypotheses in with_ids(lists):
        if isinstance(hypotheses, Mapping):
            yield record | dict(hypotheses)
        elif isinstance(hypotheses, Iterable) and not isinstance(hypotheses, str):
            yield record | {"hypotheses": [hypothesis_record(keyword, each) for each in hypotheses]}
        else:
            raise InputError(
                f"{keyword}: holds {hypotheses!r:.60}; give a list of hypotheses for each sentence"
            )


def hypothesis_record(keyword: str, given: Any) -> dict[str, Any]:
    """One hypothesis as JSON Lines has it."""
    match given.tolist() if hasattr(given, "tolist") else given:
        case str():
            return {"text": given}
        case Mapping():
            return dict(given)
        case (str(text), score) if hasattr(score, "__float__"):
            if not math.isfinite(score):
                raise InputError(f"{keyword}: {text[:60]!r} has the score {score}; give a finite number")
            return {"text": text, "score": score}
    raise InputError(
        f"{keyword}: holds {reprlib.repr(given)}, which is no hypothesis; "
        "give a string, a pair of a string and a number, or a dictionary"
    )


Lists = Annotated[FilePath | InMemory, list_records]
PooledLists = Annotated[Files | InMemory, list_records]

"""The values in a manifest's lines: paths and times."""

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cslm.errors import InputError
from rescoring.recognition.inputs.recordings import Recording


def located(name: str, folders: Iterable[Path]) -> Path | None:
    """The file of this name, from the first of the `folders` that has it. Windows's \\ counts as /."""
    spellings = [os.path.expanduser(each) for each in (name, name.replace("\\", "/"))]  # noqa: PTH111
    paths = (folder / spelling for folder in folders for spelling in spellings)
    return next(filter(os.path.isfile, paths), None)  # which raises nothing for a name that is too long


def named_file(name: str, folders: Iterable[Path], place: str) -> Recording:
    """The recording that a manifest names at `place`. If its file is missing, it has that fault."""
    if path := located(name, folders):
        return Recording(path)
    remedy = "give its path from the manifest's folder, or from the working one"
    fault = f"{place}: names {name!r:.200}, which is no file; {remedy}"
    return Recording(Path(name.replace("\0", "")), fault=fault)


def seconds(value: Any, field: str, place: str) -> float | None:
    """A time, which may have a decimal comma. None for a field that is absent or empty."""
    if value is None or value == "":
        return None
    text = str(value)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"{place}: the comma in its {field}, {text}, could mean two things; write a point")
    try:
        time = float(text.replace(",", "."))
    except ValueError:
        time = math.nan
    if not 0 <= time < 1e9:
        raise InputError(f"{place}: its {field} is {value!r:.40}; give a number of seconds, such as 12.5")
    return time


def duration_between(start: float, end: float, place: str) -> float:
    """In seconds. A stretch that does not end after its start is refused."""
    if end <= start:
        raise InputError(
            f"{place}: ends at {end:g} s, and starts at {start:g} s; give an end after the start"
        )
    return end - start

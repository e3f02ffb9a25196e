"""One thing to recognise, and how it gets its id."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cslm.errors import InputError

AUDIO_SUFFIXES = frozenset(
    (
        *(".wav", ".wave", ".w64", ".flac", ".mp3", ".mp2", ".mpga", ".ogg", ".oga", ".opus", ".spx", ".m4a"),
        *(".m4b", ".aac", ".wma", ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph", ".amr", ".ape", ".wv"),
        *(".ac3", ".mka", ".webm", ".mp4", ".mkv", ".mov", ".avi", ".3gp"),
    )
)
TORCH_SUFFIXES = frozenset((".pt", ".pth"))
SCORE_SUFFIXES = frozenset((".npy", ".npz", ".safetensors", *TORCH_SUFFIXES))


@dataclass(frozen=True, eq=False)
class Recording:
    """An audio file, a stretch of one, or one array of CTC scores."""

    path: Path | None  # None for an array that was given in Python
    id: str = ""  # `with_ids` fills it in where the input gives none
    offset: float = 0.0  # in seconds
    duration: float | None = None  # None: to the end of the file
    whole: str | None = None  # the id of the recording that this is a stretch of
    member: str | None = None  # the array's name, in a file or an object that holds several
    array: Any = None
    references: tuple[str, ...] = ()
    fault: str | None = None  # the line that says why it cannot be read, if that is known already

    @property
    def place(self) -> str:
        """What messages call it."""
        name = str(self.path or "input")
        return name if self.member is None else f"{name}[{self.member}]"


def as_id(name: str) -> str:
    """The name with `_` for each character that a list's id cannot hold, such as a space."""
    return "".join(each if each.isprintable() and each not in " |" else "_" for each in name.strip()) or "_"


def numbered(stem: str, number: int, count: int) -> str:
    """The id of one of `count` pieces, counted from 0. The ids keep their order when they are sorted."""
    return f"{stem}{number + 1:0{max(4, len(str(count)))}}"


def with_ids(recordings: Sequence[Recording]) -> list[Recording]:
    """The recordings, each with an id of its own. One without is named after its file.

    Stretches of one file are NAME-part0001 and so on, in the order of their times.
    """
    names = file_ids(list(dict.fromkeys(each.path for each in recordings if each.path)))
    by_file = defaultdict[Path | None, list[Recording]](list)
    for each in recordings:
        by_file[each.path].append(each)
    named: dict[Recording, Recording] = {}
    for path, own in by_file.items():
        name, are_parts = names[path] if path else "", len(own) > 1 and own[0].member is None
        for number, each in enumerate(sorted(own, key=lambda each: each.offset)):
            named[each] = replace(
                each,
                id=as_id(each.id or (numbered(f"{name}-part", number, len(own)) if are_parts else name)),
                whole=each.whole or (name if are_parts else None),
            )
    first_of: dict[str, Recording] = {}
    for each in map(named.__getitem__, recordings):
        if (first := first_of.setdefault(each.id, each)) is not each:
            raise InputError(f"{each.place}: has the id {each.id}, as {first.place} has; give each its own")
    return list(first_of.values())


def file_ids(paths: Sequence[Path]) -> dict[Path, str]:
    """Each file's name without its suffix. Files that share that get their folders, and then the suffix."""
    if not paths:
        return {}
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 - a link keeps its own name
    top = os.path.commonpath([path.parent for path in whole])
    choices = [
        [as_id(name.as_posix()) for name in (Path(path.stem), path.parent / path.stem, path)]
        for path in (each.relative_to(top) for each in whole)
    ]
    counts = [Counter(column) for column in zip(*choices, strict=True)]
    return {
        path: next((name for name, count in zip(own, counts, strict=True) if count[name] == 1), own[-1])
        for path, own in zip(paths, choices, strict=True)
    }

"""Arrays of CTC scores, in numpy's, torch's and safetensors' files or as Python objects.

No file can make code run. numpy's pickled arrays are refused, and of torch's files only the tensors are read,
by its `weights_only` reader, which builds no other objects.
"""

import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cslm.errors import InputError
from rescoring.recognition.inputs.recordings import TORCH_SUFFIXES, Recording, file_ids

_ALONE = ""  # the name of an array that is all that a file or an object holds
# A lone array of such a name is no utterance's id, so its file's name serves.
_GENERAL_NAME = re.compile(
    r"|arr_0|0|x|data|array|(ctc_?)?(logit|(log_?)?prob|score|emission|output)s?", re.I
)
_RESAVE = "save plain arrays by id, as np.savez(file, **{id: scores}) does"


class ScoreReader(ExitStack):
    """Reads arrays one at a time. The last file stays open, as the next array is usually in it."""

    def __init__(self) -> None:
        super().__init__()
        self._path: Path | None = None
        self._arrays: Mapping[str, Any] = {}

    def names(self, path: Path) -> list[str]:
        """The names of the file's arrays, in its order."""
        return list(self._opened(path))

    def read(self, recording: Recording) -> Any:
        """The recording's array or tensor, which is not checked yet."""
        if recording.path is None:
            return recording.array
        arrays = self._opened(recording.path)
        with _one_line(recording.place):
            return arrays[recording.member or _ALONE]

    def _opened(self, path: Path) -> Mapping[str, Any]:
        if path != self._path:
            self.close()
            self._path, self._arrays = None, {}
            with _one_line(str(path)):
                self._arrays = self._arrays_in(path)
            self._path = path
        return self._arrays

    def _arrays_in(self, path: Path) -> Mapping[str, Any]:
        """Mapped or read on demand, where the format allows that."""
        if path.suffix.lower() == ".safetensors":
            from safetensors.torch import load_file

            return load_file(path)
        if path.suffix.lower() in TORCH_SUFFIXES:
            import torch

            with warnings.catch_warnings(action="ignore"):  # about a file that is then refused
                return _by_name(torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path)))
        found = np.load(path, mmap_mode="r", allow_pickle=False)
        return {_ALONE: found} if isinstance(found, np.ndarray) else self.enter_context(found)


def arrays_of(files: Sequence[Recording]) -> list[Recording]:
    """A recording for each array in the `files`. A file that cannot be read stays one, with its fault."""
    with ScoreReader() as reader:
        found = [each for file in files for each in _arrays_of(file, reader)]
    counts = Counter(each.id for each in found)
    names = file_ids(list(dict.fromkeys(each.path for each in found if each.path)))
    return [
        replace(each, id=f"{names[each.path]}-{each.id}")
        if each.path and each.id == each.member and counts[each.id] > 1
        else each
        for each in found
    ]


def given_arrays(objects: Any) -> list[Recording]:
    """From one array, a sequence of them, or a mapping from ids to them."""
    return [
        Recording(None, name or "0", member=name or None, array=array)
        for name, array in _by_name(objects).items()
    ]


def _arrays_of(file: Recording, reader: ScoreReader) -> list[Recording]:
    if file.fault or file.path is None:
        return [file]
    try:
        names = reader.names(file.path)
    except InputError as error:
        return [replace(file, fault=str(error))]
    if not names:
        return [replace(file, fault=f"{file.path}: holds no array; check the step that wrote it")]
    if len(names) == 1 and (file.id or _GENERAL_NAME.fullmatch(names[0])):
        return [replace(file, member=names[0] or None)]
    if file.id in names:  # a manifest names one of them
        return [replace(file, member=file.id)]
    return [Recording(file.path, name, member=name) for name in names]


def _by_name(objects: Any) -> dict[str, Any]:
    if isinstance(objects, Mapping):
        return {str(name): array for name, array in objects.items()}
    if hasattr(objects, "shape") or not isinstance(objects, Iterable):
        return {_ALONE: objects}
    return {str(number): array for number, array in enumerate(objects)}


@contextmanager
def _one_line(place: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(f"{place}: does not fit in memory; save it in shorter pieces, or as .npy") from None
    except Exception as error:  # each format has its own kinds
        if reason := getattr(error, "strerror", None):
            raise InputError(f"{place}: cannot be read ({reason}); check the path") from None
        if re.search("Object arrays|Python objects|[Uu]nsupported (global|GLOBAL)", str(error)):
            fault = "holds pickled Python objects, which are never loaded"
        else:
            fault = "is damaged, or is no file of arrays"
        raise InputError(f"{place}: {fault}; {_RESAVE}") from None

"""Other decoders' feature names, as Moses's format can hold them."""

import re

from cslm.disk.files import FilePath
from cslm.errors import InputError


class Renaming:
    """As in Joshua's own Moses mode, `_` becomes `-`: Moses takes an underscore to mean sparse."""

    def __init__(self, path: FilePath) -> None:
        self._path = path
        self._spellings: dict[str, str] = {}

    def name(self, spelling: str) -> str:
        """The dense label for a decoder's `spelling`. Two spellings that would get one label are refused."""
        name = re.sub(r"[_|\s]", "-", spelling)
        if (first := self._spellings.setdefault(name, spelling)) != spelling:
            raise InputError(
                f"{self._path}: the features {first!r} and {spelling!r} would both be named {name}, as '_' "
                "marks a sparse feature in Moses's format; rename one of them"
            )
        return name

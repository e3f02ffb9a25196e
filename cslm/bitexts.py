"""Files whose lines correspond: sentences, and their translations."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, Files, paths_of
from cslm.errors import InputError
from cslm.text import Text


def paired_files(source: Files, target: Files) -> list[tuple[FilePath, FilePath]]:
    """One source file may have several translations."""
    sources, targets = paths_of(source), paths_of(target)
    if len(sources) not in (1, len(targets)):
        raise InputError(
            f"the bitext has {len(sources)} source and {len(targets)} target files; "
            "give each source file its translation, in the same order"
        )
    return list(zip(cycle(sources), targets))


def paired_lines(sides: Sequence[Text], paths: tuple[FilePath, FilePath]) -> int:
    """How many there are, without the blank lines that editors add at the end."""
    pairs = max(side.filled for side in sides)
    if pairs > min(map(len, sides)):
        raise InputError(
            f"{paths[0]}: has {len(sides[0])} lines, but {paths[1]} has {len(sides[1])}; "
            "give a translation for each line"
        )
    return pairs


def read_translation(source_path: FilePath, path: FilePath) -> Text:
    """Every line of the file, with its source."""
    source, text = (Text.of(Strings.read_sentences(name)) for name in (source_path, path))
    paired_lines((source, text), (source_path, path))
    blanks = max(len(text) - len(source), 0)
    return text.translating(Text.join([source, Text.of([""] * blanks)]), np.arange(len(text)))


def read_texts(paths: Files, sources: Files | None = None) -> list[Text]:
    """Each file's sentences, with their sources if there are any. Blank lines are no sentences."""
    if not paths_of(paths):
        raise InputError("no text is given; name at least one file")
    if not sources:
        return list(map(Text.read, paths_of(paths)))
    return [read_translation(source, path).checked(path) for source, path in paired_files(sources, paths)]

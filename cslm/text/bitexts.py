"""Sentences and their translations, from files that correspond by id or line for line."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, Files, paths_of
from cslm.errors import InputError
from cslm.runtime.decisions import announce, announced_on_success
from cslm.runtime.plurals import counted
from cslm.text.files import Role, read_sentences
from cslm.text.files.joining import rows_by_id, with_recognised_ids
from cslm.text.sentences import Text


def paired_files(source: Files, target: Files) -> list[tuple[FilePath, FilePath]]:
    """Each target file, after its source file. One source file may have several translations."""
    sources, targets = paths_of(source), paths_of(target)
    if len(sources) not in (1, len(targets)):
        raise InputError(
            f"the bitext has {len(sources)} source and {len(targets)} target files; "
            "give each source file its translation, in the same order"
        )
    return list(zip(cycle(sources), targets))


def paired_lines(sides: Sequence[Text], paths: tuple[FilePath, FilePath]) -> int:
    """How many sentence pairs two texts have, without the blank lines that editors add at the end.

    Args:
        sides: The source and the target, which are refused if one lacks sentences that the other has.
        paths: Their files, for that message.
    """
    pairs = max(side.filled for side in sides)
    if pairs > min(map(len, sides)):
        raise InputError(
            f"{paths[0]}: has {counted(len(sides[0]), 'line')}, but {paths[1]} has {len(sides[1])}; "
            "give a translation for each line"
        )
    return pairs


@announced_on_success()
def read_pairs(source_path: FilePath, path: FilePath, has_ids: bool | None = None) -> tuple[Strings, Strings]:
    """The sentences of `source_path`, and their translations in `path`, in the order of the translations."""
    source = read_sentences(source_path, Role.SOURCE, has_ids)
    target = read_sentences(path, Role.TARGET, has_ids)
    if source.ids is not None:
        target = with_recognised_ids(target, list(source.ids))
    if target.ids is not None:
        ids = list(target.ids)
        source = with_recognised_ids(source, ids)
        if source.ids is not None and list(source.ids) != ids:
            return source.take(rows_by_id(source, ids)), target.texts
    if (source.ids is None) != (target.ids is None):
        announce(f"{source_path} and {path}: paired line for line, as only one of them has ids")
    return source.texts, target.texts


@announced_on_success()
def read_translation(source_path: FilePath, path: FilePath, has_ids: bool | None = None) -> Text:
    """Every line of `path`, blank ones too, with its source from `source_path`."""
    return translation_of(*read_pairs(source_path, path, has_ids), (source_path, path))


def translation_of(sources: Strings, lines: Strings, paths: tuple[FilePath, FilePath]) -> Text:
    """The `lines` with their `sources`, which were read from these two `paths`, the sources' first."""
    source, text = Text.of(sources), Text.of(lines)
    paired_lines((source, text), paths)
    blanks = max(len(text) - len(source), 0)
    return text.translating(Text.join([source, Text.of([""] * blanks)]), np.arange(len(text)))


def text_paths(paths: Files) -> list[FilePath]:
    """The files that a key for text names. There must be one at least."""
    if not paths_of(paths):
        raise InputError("no text is given; name at least one file")
    return paths_of(paths)


def read_texts(paths: Files, sources: Files | None = None, has_ids: bool | None = None) -> list[Text]:
    """A text for each of the `paths`, without its blank lines, and with its `sources` if any are given."""
    paths = text_paths(paths)
    if not sources:
        return [Text.read(path, has_ids=has_ids) for path in paths]
    pairs = paired_files(sources, paths)
    return [read_translation(source, path, has_ids).checked(path) for source, path in pairs]

"""Files of systems' outputs, lined up with each other and with their references."""

import logging
from collections.abc import Sequence

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, Files
from cslm.errors import InputError
from rescoring.metrics.references import References, reference_files
from rescoring.metrics.sentence_files import SentenceFile

_log = logging.getLogger(__name__)


def read_outputs(
    paths: Sequence[FilePath], refs: Files, ids: bool | None = None
) -> tuple[list[Strings], References]:
    """The first file decides the sentences. `ids` says whether its lines start with names; None looks."""
    files = [*map(SentenceFile.read, paths), *reference_files(refs)]
    is_guessed = ids is None and _has_names(files)
    texts = _joined_by_name(files) if ids or is_guessed else _joined_by_line(files)
    if is_guessed:
        _log.info(
            "joined lines by their first words, such as %s; ids=false scores those too",
            files[0].first_words()[0],
        )
    references = References.of(zip(*texts[len(paths) :], strict=True))
    return [Strings.of(lines) for lines in texts[: len(paths)]], references


def _has_names(files: list[SentenceFile]) -> bool:
    """Names taken for words would go unnoticed in the scores, so a doubtful case stops."""
    named = next((file for file in files if file.seems_named()), None)
    if named is None:
        return False
    names = named.first_words()
    for file in files:
        if not (file.is_named_by(names) or file.seems_named()):
            remedy = (
                "say ids=true if they are in the same order"
                if named is files[0]
                else "name the lines of both"
            )
            raise InputError(
                f"{named.path}: its lines start with names, such as {names[0]}, but those of {file.path} "
                f"do not; {remedy}, or say ids=false if those are words"
            )
    return True


def _joined_by_line(files: list[SentenceFile]) -> list[list[str]]:
    sentences = min(len(files[0].lines), max(file.filled for file in files))  # less surplus blank lines
    return [file.numbered(range(sentences)) for file in files]


def _joined_by_name(files: list[SentenceFile]) -> list[list[str]]:
    names = list(files[0].by_name())
    if not names:
        raise InputError(f"{files[0].path}: holds only blank lines; check the step that wrote it")
    texts = []
    for file in files:
        if not (file.is_named_by(names) or file.seems_named()):
            texts.append(file.numbered(range(len(names))))
            continue
        texts.append(file.named(names))
        if surplus := sorted(file.by_name().keys() - set(names)):  # a lost hypothesis must not be free
            raise InputError(
                f"{file.path}: has {len(names) + len(surplus)} sentences, but {files[0].path} has "
                f"{len(names)} and lacks {surplus[0]}; give both the same sentences"
            )
    return texts

"""Reference translations or transcripts, joined to a list's sentences."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from cslm.arrays.scanning import blank
from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, Files, paths_of
from cslm.errors import InputError
from cslm.runtime.decisions import announce, announced_on_success
from cslm.text.files import SentenceFile
from cslm.text.files.ids import is_number
from cslm.text.files.joining import best_match, is_joined_by_id, rows_for, with_recognised_ids
from rescoring.metrics.conventions import ReferenceOptions
from rescoring.metrics.relatedness import MOST_COMPARED, why_unrelated
from rescoring.metrics.segments import by_segment, recordings_of
from rescoring.nbest.lists import NBest
from rescoring.nbest.references import read_reference_file


@dataclass(frozen=True, eq=False)
class References:
    """Sentence i has the texts from `offsets[i]` to `offsets[i + 1]`, and always at least one."""

    texts: Strings
    offsets: np.ndarray  # int64
    undecoded: Mapping[str, list[str]] = field(default_factory=dict)  # by id, those of sentences with no list

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Self:
        """From each sentence's references. Blank ones are dropped, unless the sentence has no other."""
        kept = [[text for text in texts if text.strip()] or [""] for texts in sentences]
        counts = np.array([len(texts) for texts in kept], np.int64)
        return cls(Strings.of(text for texts in kept for text in texts), offsets_of(counts))

    @classmethod
    def of_columns(cls, columns: Sequence[Strings]) -> Self:
        """Like `of`, from columns that each have one reference for every sentence. One is not copied."""
        is_filled = np.column_stack([~blank(column) for column in columns])
        shifts = offsets_of(np.array([len(column.data) for column in columns]))[:-1]
        starts = np.column_stack([column.starts for column in columns]) + shifts
        ends = np.where(is_filled, np.column_stack([column.ends for column in columns]) + shifts, starts)
        is_filled[~is_filled.any(axis=1), 0] = True
        data = np.concatenate([column.data for column in columns]) if columns[1:] else columns[0].data
        return cls(Strings(data, starts[is_filled], ends[is_filled]), offsets_of(is_filled.sum(axis=1)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def by_sentence(self) -> list[list[str]]:
        texts = list(self.texts)
        return [texts[start:end] for start, end in zip(self.offsets[:-1], self.offsets[1:], strict=True)]


@announced_on_success()
def read_references(paths: Files, ids: Sequence[str], has_ids: bool | None = None) -> References:
    """The references of a list's sentence `ids`, from one file or several. `has_ids` is the key `ids=`."""
    return _references_in(read_reference_files(paths, has_ids), ids)


def _references_in(files: Iterable[SentenceFile], ids: Sequence[str]) -> References:
    named = (with_recognised_ids(file, ids) for file in files)
    return matched_references((each for file in named for each in reference_sets_for(file, ids)), ids)


def _references_of_lists(files: Sequence[SentenceFile], nbest: NBest) -> References:
    """The lists may be of segments, and the references of whole recordings."""
    if not (recordings := recordings_of(nbest.ids, files[0])):
        return _references_in(files, nbest.ids)
    announce(f"{files[0].path}: a recording's reference is shared among its segments, by the first pass")
    whole, first_pass = _references_in(files, list(recordings)), nbest.texts.take(nbest.best(nbest.totals))
    shared = References.of(by_segment(whole.by_sentence(), recordings, list(first_pass)))
    return replace(shared, undecoded=whole.undecoded)


def matched_references(files: Iterable[SentenceFile], ids: Sequence[str]) -> References:
    """The references of these sentences, matched by id, number or order. The others are `undecoded`.

    Each of the `files` has at most one reference for a sentence.
    """
    columns, undecoded = [], dict[str, list[str]]()
    for file in files:
        rows = rows_for(file, ids)
        columns.append(file.take(rows))
        if others := sorted(set(range(file.filled)).difference(rows)):
            names = file.names() if is_joined_by_id(file, ids) else list(map(str, range(len(file))))
            _add_by_id(undecoded, [names[row] for row in others], file.take(others))
    return replace(References.of_columns(columns), undecoded=undecoded)


def reference_sets_for(file: SentenceFile, ids: Sequence[str]) -> list[SentenceFile]:
    """The file as several, each with one reference a sentence.

    Where it is taken in order, lines with one id stay apart, as that id may be a speaker's or a recording's.
    """
    return (
        file.columns() if len(file) == len(ids) and not is_joined_by_id(file, ids) else file.reference_sets()
    )


def _add_by_id(references: dict[str, list[str]], ids: list[str], texts: Strings) -> None:
    known = list(references)
    places = best_match([known], ids).rows  # an earlier file may spell the ids otherwise
    for name, place, text in zip(ids, places, texts, strict=True):
        if text.strip():
            references.setdefault(name if place is None else known[place], []).append(text)


@announced_on_success()
def references_for(
    nbest: NBest, paths: Files | None, key: str, options: ReferenceOptions
) -> References | None:
    """The references of a list's sentences.

    Args:
        nbest: The list.
        paths: The files of references. Without them, those that the list holds are taken.
        key: The key that names the files, for messages.
        options: How the files are matched with the list, and checked.

    Returns:
        The references, or None if there are no files and the list holds none.
    """
    if paths is not None:
        references = _references_of_lists(read_reference_files(paths, options.ids), nbest)
        path = paths_of(paths)[0]
        if options.check_references:
            check_related(nbest, references, path)
        if options.ignore_undecoded:
            return replace(references, undecoded={})
        announce_undecoded(path, list(references.undecoded), "list")
        return references
    if (own := nbest.own_references(key)) is None:
        return None
    if bare := [sentence for sentence, texts in zip(nbest.ids, own, strict=True) if not texts]:
        raise InputError(f"the list holds references, but none for sentence {bare[0]}; give them as files")
    references = References.of(own)
    if options.check_references:
        check_related(nbest, references, "the references in the list")
    return references


def needed_references(nbest: NBest, paths: Files | None, key: str, options: ReferenceOptions) -> References:
    """Like `references_for`, but a list without references is refused."""
    if (references := references_for(nbest, paths, key, options)) is None:
        raise InputError(
            f"the list holds no references, so {key}= is needed; give one line for each sentence"
        )
    return references


def announce_undecoded(path: FilePath, ids: Sequence[str], lacked: str) -> None:
    """Say that the sentences `ids` have a reference in `path` but no `lacked`, such as no "list"."""
    if ids:
        subject = f"{len(ids)} sentences, from {ids[0]} on, have" if ids[1:] else f"1 sentence, {ids[0]}, has"
        announce(
            f"{path}: {subject} a reference but no {lacked}, so those words count as deleted; "
            "ignore_undecoded=true scores only the others"
        )


def check_related(nbest: NBest, references: References, path: FilePath) -> None:
    """Refuse references that seem to be of other sentences than the list's. `path` names their place."""
    is_numbered = all(map(is_number, nbest.ids))  # fairseq's lists come in the order of its batches
    order = np.argsort(list(map(int, nbest.ids))) if is_numbered else np.arange(len(nbest.ids))
    order = order[:MOST_COMPARED]
    hypotheses = nbest.texts.take(nbest.offsets[order])
    firsts = references.texts.take(references.offsets[order])
    if reason := why_unrelated([nbest.ids[row] for row in order], list(hypotheses), list(firsts)):
        raise InputError(
            f"{path}: {reason}; give the list's own references, in its order or with its ids, "
            "or say check_references=false to use these"
        )


def read_reference_files(paths: Files, has_ids: bool | None = None) -> list[SentenceFile]:
    """Read each of the `paths` as references, and refuse one that is blank."""
    files = [read_reference_file(path, has_ids) for path in paths_of(paths)]
    if not files:
        raise InputError("no references are given; name at least one file with a sentence a line")
    for file in files:
        if blank(file.texts).all():
            what = "sentences" if file.form else "lines"
            raise InputError(f"{file.path}: holds only blank {what}; check the step that wrote it")
    return files

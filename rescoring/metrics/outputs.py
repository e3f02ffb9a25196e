"""Files of systems' outputs, lined up with each other and with their references."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, Files
from cslm.errors import InputError
from cslm.runtime.decisions import announce, announced_on_success
from cslm.text.files import Role, SentenceFile, read_sentences
from cslm.text.files.ids import are_consecutive, are_joined_words, are_like_other_words, is_number, may_be_id
from cslm.text.files.joining import (
    is_joined_by_id,
    rows_by_id,
    rows_for,
    rows_of_the_same_ids,
    with_recognised_ids,
)
from cslm.text.files.layouts import is_numbered
from cslm.text.files.named_lines import possible_ids, surely_repeat
from cslm.text.files.reading import reread_with_ids
from rescoring.metrics.conventions import UndecodedOptions
from rescoring.metrics.references import (
    References,
    announce_undecoded,
    matched_references,
    read_reference_files,
    reference_sets_for,
)
from rescoring.metrics.segments import by_recording

_LEAST_AGREEING = 10  # lines whose first numbers agree, before they are ids whatever the numbers are
_LEAST_MOVED = 3  # lines whose first words are those of other lines, before that is no chance
_LEAST_DISTINCT = 50  # lines; in so many sentences, some first word recurs


class Outputs(NamedTuple):
    """Sentences in one order."""

    hypotheses: list[Strings]  # of each file
    references: References
    own_ids: Iterable[str] | None  # the first file's

    @property
    def ids(self) -> list[str]:
        """The first file's, or else the numbers of its lines, from 0."""
        return list(map(str, range(len(self.references))) if self.own_ids is None else self.own_ids)


@announced_on_success()
def read_outputs(paths: Sequence[FilePath], refs: Files, options: UndecodedOptions) -> Outputs:
    """Read files of one hypothesis a sentence, and line them up with their references.

    Where both have ids, a reference without a hypothesis gets an empty one, unless it is to be ignored.

    Args:
        paths: The files of hypotheses. The first gives the order of the sentences.
        refs: The files of references.
        options: Whether the lines have ids, and whether references without hypotheses are left out.
    """
    ids = options.ids
    has_ids = False if ids is False else None  # even with ids=true, some files may be plain
    files = [read_sentences(path, Role.HYPOTHESIS, has_ids) for path in paths]
    files += read_reference_files(refs, has_ids)
    files[: len(paths)] = by_recording(files[: len(paths)], files[len(paths)])
    if (rows := rows_of_the_same_ids(files)) is not None and files[0].ids is not None:
        columns = [
            [each.texts.take(own) for each in file.columns()] for file, own in zip(files, rows, strict=True)
        ]
        by_sentence = References.of_columns(list(chain(*columns[len(paths) :])))
        return Outputs([texts for texts, *_ in columns[: len(paths)]], by_sentence, files[0].ids)
    files = _with_shared_ids(files, ids)
    outputs = files[: len(paths)]
    names = outputs[0].names()[: outputs[0].filled] if any(file.ids is not None for file in files) else []
    references = [each for file in files[len(paths) :] for each in reference_sets_for(file, names)]
    if not ids:
        _check_all_named_or_none(files)
    if outputs[0].ids is not None:
        return _joined_by_id(outputs, references, options.ignore_undecoded)
    count = min(len(outputs[0]), max(file.filled for file in (*outputs, *references)))  # less blank lines
    if named := next((file for file in files if file.ids is not None), None):
        announce(f"{named.path}: its sentences are taken in order, as {paths[0]} has no ids")
    texts = [file.first(count) for file in (*outputs, *references)]
    return Outputs(texts[: len(paths)], References.of_columns(texts[len(paths) :]), None)


def _with_shared_ids(files: list[SentenceFile], ids: bool | None) -> list[SentenceFile]:
    """First words that did not look like ids are ids after all, if another file has the same."""
    if ids or not all(map(is_numbered, files)):
        files = [reread_with_ids(file) if is_numbered(file) else file for file in files]
    named = next((file.ids for file in files if file.ids is not None), None)
    if named is None and files[0].may_have_ids and (ids or _start_with_the_same_ids(files)):
        files = [reread_with_ids(files[0]), *files[1:]]
        named = files[0].ids
    if named is None:
        return files
    names = list(dict.fromkeys(named))
    return [_recognised_in_part(with_recognised_ids(file, names), names) for file in files]


def _recognised_in_part(file: SentenceFile, names: list[str]) -> SentenceFile:
    """Numbered hypotheses may lack a few sentences."""
    own = possible_ids(file.texts) if file.may_have_ids else []
    return reread_with_ids(file) if own and len(set(own)) == len(own) and set(own) <= set(names) else file


def _start_with_the_same_ids(files: list[SentenceFile]) -> bool:
    if surely_repeat(files[0].texts):
        return False
    own, other = possible_ids(files[0].texts), possible_ids(files[-1].texts)
    if not own or len(set(own)) < len(own) or not set(own) <= set(other):
        return False
    if all(map(is_number, own + other)):  # years and amounts agree too, but they keep their lines
        is_counting = are_consecutive(own) and not 1000 < int(own[0]) < 2100
        return len(own) > 1 and (own != other or is_counting or len(own) >= _LEAST_AGREEING)
    if all(map(may_be_id, own)) and len(other) == 1:
        raise InputError(
            f"{files[0].path}: its line starts with {own[0]}, as that of {files[-1].path} does; "
            "say ids=true if that is the sentence's id, or ids=false if it is a word"
        )
    if all(map(may_be_id, own + other)):
        return True
    return _are_ids_without_digits(files[0], files[-1], own, other)


def _are_ids_without_digits(
    first: SentenceFile, last: SentenceFile, own: list[str], other: list[str]
) -> bool:
    """The first file's lines start with distinct words, and the last file has them all."""
    lines = [line for file in (first, last) for line in file.texts if line.strip()]
    moved = sum(map(str.__ne__, own, other)) if sorted(own) == sorted(other) else 0
    if moved and len(own) >= _LEAST_AGREEING:
        return True
    if len(own) < 2 or 3 * sum(len(line.split()) == 1 for line in lines) > len(lines):
        return False
    if all(line.partition("\t")[0] == line.split()[0] for line in lines):
        return True
    if all(map(are_joined_words, own)):
        return not are_like_other_words(own, lines)
    are_set_off = all(line.split()[0].endswith(":") for line in lines)
    are_many = len(set(other)) == len(other) >= len(own) >= _LEAST_DISTINCT
    if (are_set_off or are_many or moved >= _LEAST_MOVED) and list(first.texts) != list(last.texts):
        raise InputError(
            f"{first.path}: each line starts with a word of its own, such as {own[0]}, that starts a line of "
            f"{last.path} too; say ids=true if those are the sentences' ids, or ids=false if they are words"
        )
    return False


def _check_all_named_or_none(files: list[SentenceFile]) -> None:
    """Nothing here would notice a wrong order, or words taken for ids, so a doubtful case stops."""
    named = next((file for file in files if file.ids is not None and not file.has_field_names), None)
    plain = next((file for file in files if not file.form), None)
    if named and named.ids and plain:
        raise InputError(
            f"{named.path}: its lines start with names, such as {next(iter(named.ids))}, but those of "
            f"{plain.path} do not; say ids=true if they are in the same order, "
            "or ids=false if those are words"
        )


def _joined_by_id(
    outputs: list[SentenceFile], references: list[SentenceFile], ignore_undecoded: bool
) -> Outputs:
    """The first output's sentences, and then those that it lacks."""
    names = outputs[0].names()
    matched = matched_references(references, names)
    undecoded = {} if ignore_undecoded else matched.undecoded
    announce_undecoded(references[0].path, list(undecoded), f"hypothesis in {outputs[0].path}")
    texts: list[Iterable[str]] = [chain(outputs[0].texts, [""] * len(undecoded))]
    texts += [_other_output(file, names, list(undecoded), ignore_undecoded) for file in outputs[1:]]
    by_sentence = References.of([*matched.by_sentence(), *undecoded.values()])
    return Outputs(list(map(Strings.of, texts)), by_sentence, [*names, *undecoded])


def _other_output(
    file: SentenceFile, names: list[str], undecoded: list[str], ignore_undecoded: bool
) -> Iterable[str]:
    if not is_joined_by_id(file, names):
        return chain(file.take(rows_for(file, names)), [""] * len(undecoded))
    rows = rows_by_id(file, names + undecoded, may_lack=not ignore_undecoded)
    if lacked := [name for name, row in zip(names + undecoded, rows, strict=True) if row is None]:
        announce(
            f"{file.path}: lacks {len(lacked)} of the sentences, first {lacked[0]}; they count as deleted"
        )
    return file.take(rows)

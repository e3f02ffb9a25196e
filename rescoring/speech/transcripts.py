"""Writing the lines of utterances, and joining utterances to their references."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cslm.disk.files import FilePath, Files, paths_of
from cslm.disk.outputs import write_lines
from rescoring.metrics.references import References, announce_undecoded, read_reference_files, read_references
from rescoring.speech.confusion_networks import are_line_numbers, named_lines


def write_transcripts(out: FilePath, ids: Sequence[str], lines: Sequence[str]) -> None:
    """Write a line for each utterance. It starts with the id, unless the ids only count the lines."""
    write_lines(out, lines if are_line_numbers(ids) else named_lines(ids, lines))


def references_of(
    ids: Sequence[str], filled: int, refs: Files, has_ids: bool | None, ignore_undecoded: bool
) -> References:
    """Read the references of some utterances.

    Args:
        ids: The utterances' names.
        filled: All utterances after this many are empty. Those of them that have no reference are an editor's
            blank lines, and are left out.
        refs: The files of references.
        has_ids: Whether their lines start with ids; None tells it from each file.
        ignore_undecoded: Whether to drop the references that have no utterance.
    """
    paths = paths_of(refs)
    if filled < len(ids) and are_line_numbers(ids) and all(Path(path).is_file() for path in paths):
        ids = ids[: max(filled, *(file.filled for file in read_reference_files(paths, has_ids)))]
    references = read_references(paths, ids, has_ids)
    if ignore_undecoded:
        return replace(references, undecoded={})
    announce_undecoded(paths[0], list(references.undecoded), "input")
    return references


def with_undecoded(references: References) -> list[list[str]]:
    """Each utterance's references, and then those of the utterances that were not decoded."""
    return [*references.by_sentence(), *references.undecoded.values()]

"""Joining what was heard, or is to be translated, to its references."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cslm.disk.files import Files, paths_of
from cslm.runtime.decisions import announced_on_success
from rescoring.metrics.references import References, announce_undecoded, read_reference_files, read_references
from rescoring.speech.networks import only_count


@announced_on_success()
def references_of(
    ids: Sequence[str], filled: int, refs: Files, has_ids: bool | None, ignore_undecoded: bool
) -> References:
    """Those of the utterances, of which all but the first `filled` are empty.

    Empty ones at the end that have no reference are an editor's blank lines, and are left out.
    """
    paths = paths_of(refs)
    if filled < len(ids) and only_count(ids) and all(Path(path).is_file() for path in paths):
        ids = ids[: max(filled, *(file.filled for file in read_reference_files(paths, has_ids)))]
    references = read_references(paths, ids, has_ids)
    if ignore_undecoded:
        return replace(references, undecoded={})
    announce_undecoded(paths[0], list(references.undecoded), "input")
    return references


def with_undecoded(references: References) -> list[list[str]]:
    """Each utterance's references, and then those of the utterances that were not decoded."""
    return [*references.by_sentence(), *references.undecoded.values()]

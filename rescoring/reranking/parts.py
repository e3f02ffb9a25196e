"""The parts of a run, such as dev and test: their lists and references, read and checked together."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from cslm.disk.files import FilePath, Files
from cslm.errors import InputError
from rescoring.metrics.conventions import ReferenceOptions
from rescoring.metrics.references import References, needed_references, references_for
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import DEFAULT_READING, ReadingSettings
from rescoring.nbest.reading import read_nbest


class ListFiles(NamedTuple):
    nbest: FilePath
    refs: Files | None
    reading: ReadingSettings = DEFAULT_READING


class Parts(NamedTuple):
    """Each mapping is keyed by a part's name."""

    lists: dict[str, NBest]
    references: dict[str, References]  # test may have none

    @property
    def reading(self) -> ReadingSettings:
        """Dev's, as it was settled."""
        return self.lists["dev"].reading or DEFAULT_READING

    @property
    def last_references(self) -> References:
        """Test's, or dev's if it has none. A run's signatures describe these."""
        return list(self.references.values())[-1]


def read_parts(files: Mapping[str, ListFiles], options: ReferenceOptions) -> Parts:
    """The lists of each part, all read as the first part's are, and their references. Test needs none."""
    (first, first_files), *others = files.items()
    lists = {first: read_nbest(first_files.nbest, first_files.reading)}
    lists |= {part: read_nbest(own.nbest, own.reading.after(lists[first].reading)) for part, own in others}
    names = dict.fromkeys(name for nbest in lists.values() for name in nbest.names)
    lists = {part: nbest.with_omitted(names) for part, nbest in lists.items()}
    for part, own in others:
        if sorted(lists[part].labels) != sorted(lists[first].labels):
            raise InputError(
                f"{own.nbest}: has the features {' '.join(lists[part].labels)}, "
                f"but {first_files.nbest} has {' '.join(lists[first].labels)}; give lists from one decoder"
            )
    references = {}
    for part, nbest in lists.items():
        if part == "train" and files[part].refs is None and not any(nbest.references or ()):
            raise InputError(
                f"{files[part].nbest}: the training lists hold no references, and nothing can be learnt "
                "without them; give one line for each sentence as train.refs="
            )
        read = references_for if part == "test" else needed_references
        own_options = replace(options, ignore_undecoded=True) if part == "train" else options
        if (found := read(nbest, files[part].refs, f"{part}.refs", own_options)) is not None:
            references[part] = found
    return Parts(lists, references)

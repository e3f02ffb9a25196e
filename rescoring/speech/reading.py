"""Reading a recogniser's output in any form: text, lattices, confusion networks or n-best lists."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from cslm.arrays.strings import check_is_text
from cslm.disk.files import FilePath
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.files import Role, SentenceFile, sentences_in
from rescoring.nbest.lists import is_id
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_windows
from rescoring.speech.clustering import cluster_arcs
from rescoring.speech.confusion_networks import ConfusionNetwork, Utterance
from rescoring.speech.formats.lookup import format_of_file, lattice_format, read_folder
from rescoring.speech.from_lists import align_hypotheses
from rescoring.speech.lattices import Lattice
from rescoring.speech.options import LatticeOptions

_LONGEST_LINE, _WINDOW_BYTES = 1 << 26, 1 << 27


class UtteranceReader(LatticeOptions):
    """Reads a file under these options, and makes confusion networks of what it holds."""

    def read(self, path: FilePath, role: Role = Role.HYPOTHESIS) -> SentenceFile | Iterator[Utterance]:
        """The sentences of a text, or else each lattice or confusion network as the file or folder has it.

        An n-best list gives confusion networks. `role` chooses the column of a table of sentences.
        """
        if self.input_format == "nbest" or self.manifest or self.beam_size:
            return _with_distinct_ids(self._read_lists(path), path)
        if Path(path).is_dir():
            return _with_distinct_ids(read_folder(Path(path), self), path)
        stream = Stream(path)
        stream.longest_line = _LONGEST_LINE
        if not stream.head:
            raise stream.error(None, "the file is empty; check the step that wrote it")
        name = self.input_format or format_of_file(stream)
        if self.acoustic_scale and (name == "text" or not lattice_format(name).has_acoustic_scores):
            announce(f"{path}: is read as {name}, which has no acoustic scores for acoustic_scale= to weigh")
        if name != "text":
            return _with_distinct_ids(lattice_format(name).read(stream, self), path)
        check_is_text(stream.head, path, "give input_format=nbest to make confusion networks of it")
        return sentences_in(stream, role, self.ids)

    def confusion_network(self, utterance: Utterance) -> ConfusionNetwork:
        """The utterance's pruned confusion network. A lattice is clustered first."""
        return (cluster_arcs(utterance) if isinstance(utterance, Lattice) else utterance).pruned(self)

    def tokenised(
        self, utterances: Iterable[Utterance], split_word: Callable[[str], Sequence[str]]
    ) -> list[ConfusionNetwork]:
        """Each utterance's pruned confusion network, with its words split by `split_word`."""
        split = cache(split_word)
        return [self.confusion_network(each).respelled(split) for each in utterances]

    def _read_lists(self, path: FilePath) -> list[ConfusionNetwork]:
        windows = read_windows(path, _WINDOW_BYTES, ReadingSettings.from_options(self))
        found = [each for nbest in windows for each in align_hypotheses(nbest, self.lattice_scale or 1.0)]
        is_numbered = all(each.id.isdecimal() for each in found)  # fairseq's come in batch order
        return sorted(found, key=lambda each: int(each.id)) if is_numbered else found


def _with_distinct_ids(utterances: Iterable[Utterance], path: FilePath) -> Iterator[Utterance]:
    seen: set[str] = set()
    for each in utterances:
        if each.id in seen or not is_id(each.id):
            raise InputError(
                f"{path}: utterance {each.id[:40]!r} occurs twice, or is no name; give each its own"
            )
        seen.add(each.id)
        yield each

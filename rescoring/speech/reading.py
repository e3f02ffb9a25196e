"""Reading what a recogniser heard, in any form: text, lattices, confusion networks or n-best lists."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cslm.arrays.strings import check_is_text
from cslm.disk.files import FilePath
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.files import Role, SentenceFile, sentences_in
from cslm.text.sentences import Text
from rescoring.nbest.lists import is_id
from rescoring.nbest.options import Reading
from rescoring.nbest.reading import read_windows
from rescoring.speech.clustering import network_of
from rescoring.speech.formats import mesh, moses, plf, slf
from rescoring.speech.formats.words import name_of_file
from rescoring.speech.from_lists import networks_of_lists
from rescoring.speech.lattices import Lattice
from rescoring.speech.networks import ConfusionNetwork
from rescoring.speech.options import LatticeOptions
from rescoring.speech.recognising import file_format, folder_formats

_LONGEST_LINE, _WINDOW_BYTES = 1 << 26, 1 << 27


class UtteranceReader(LatticeOptions):
    """Reads a file under these options, and makes confusion networks of what it holds."""

    def read(
        self, path: FilePath, role: Role = Role.HYPOTHESIS
    ) -> SentenceFile | Iterator[Lattice | ConfusionNetwork]:
        """Sentences of text, or else each utterance as the file has it."""
        heard = self._read(path, role)
        return heard if isinstance(heard, SentenceFile) else _with_distinct_ids(heard, path)

    def _read(self, path: FilePath, role: Role) -> SentenceFile | Iterator[Lattice | ConfusionNetwork]:
        if self.input_format == "nbest" or self.manifest or self.beam_size:
            windows = read_windows(path, _WINDOW_BYTES, Reading.from_options(self))
            found = [
                each for nbest in windows for each in networks_of_lists(nbest, self.lattice_scale or 1.0)
            ]
            is_numbered = all(network.id.isdecimal() for network in found)  # fairseq's come in batch order
            return iter(sorted(found, key=lambda network: int(network.id)) if is_numbered else found)
        if Path(path).is_dir():
            return self._read_folder(Path(path))
        stream = Stream(path)
        stream.longest_line = _LONGEST_LINE
        if not stream.head:
            raise stream.error(None, "the file is empty; check the step that wrote it")
        name = self.input_format or file_format(stream)
        if self.acoustic_scale and name != "slf":
            announce(f"{path}: is read as {name}, which has no acoustic scores for acoustic_scale= to weigh")
        match name:
            case "plf":
                return plf.read(stream, self.plf_scores, self.lattice_scale or 1.0)
            case "slf":
                return slf.read(stream, self.lattice_scale, self.acoustic_scale)
            case "cn":
                return moses.read(stream)
            case "mesh":
                return mesh.read(stream)
        check_is_text(stream.head, path, "give input_format=nbest to make networks of it")
        return sentences_in(stream, role, self.ids)

    def _read_folder(self, folder: Path) -> Iterator[Lattice | ConfusionNetwork]:
        for path, name in folder_formats(folder).items():
            stream = Stream(path)
            if name == "slf":
                yield from slf.read(stream, self.lattice_scale, self.acoustic_scale)
            else:
                yield from mesh.read(stream, name_of_file(stream))

    def network(self, heard: Lattice | ConfusionNetwork) -> ConfusionNetwork:
        return (network_of(heard) if isinstance(heard, Lattice) else heard).pruned(self)


def networks_of_text(text: Text, ids: Sequence[str]) -> list[ConfusionNetwork]:
    return [
        ConfusionNetwork.of_words(name, filter(None, line.split(" ")))
        for name, line in zip(ids, text, strict=True)
    ]


def _with_distinct_ids(
    heard: Iterator[Lattice | ConfusionNetwork], path: FilePath
) -> Iterator[Lattice | ConfusionNetwork]:
    seen: set[str] = set()
    for each in heard:
        if each.id in seen or not is_id(each.id):
            raise InputError(
                f"{path}: utterance {each.id[:40]!r} occurs twice, or is no name; give each its own"
            )
        seen.add(each.id)
        yield each

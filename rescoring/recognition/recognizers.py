"""The three ways from a recording to its lists: stored CTC scores, a CTC model, and Whisper.

Each first cuts a recording into pieces, which is where a bad one shows. It then searches the pieces of all
recordings as one stream, so that threads stay busy from one to the next.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cslm.runtime.decisions import announce
from cslm.runtime.threads import in_order
from rescoring.hotwords.matching import HotWords
from rescoring.recognition.audio.decoding import AudioReader
from rescoring.recognition.audio.segments import segments_of
from rescoring.recognition.ctc.decoder import CtcDecoder
from rescoring.recognition.inputs.recordings import Recording
from rescoring.recognition.inputs.score_files import ScoreReader
from rescoring.recognition.transcripts import Transcript

if TYPE_CHECKING:
    from rescoring.recognition.acoustic import CtcModel, Runner
    from rescoring.recognition.whisper.model import Whisper

_WAV2VEC2_FRAME = 0.02  # seconds, as in HuBERT, WavLM and the others that write a space as |


class CtcSearch(NamedTuple):
    decoder: CtcDecoder
    hotwords: Mapping[str, HotWords]  # by a recording's id; empty without `hotwords=`
    threads: int | None


class Piece(NamedTuple):
    """A recording, or one of its segments."""

    recording: Recording
    number: int  # from 0
    is_last: bool
    values: np.ndarray  # samples or scores
    frame_seconds: float | None  # None if it is not known, so that times stay in frames
    span: tuple[float, float] | None = None  # of audio: its start and end in the file, in seconds


class Recognized(NamedTuple):
    piece: Piece
    transcripts: list[Transcript]
    language: str | None = None


class Recognizer(ABC):
    @abstractmethod
    def pieces(self, recording: Recording, done: int) -> Iterator[Piece]:
        """The recording's pieces after the first `done`. An InputError concerns this recording alone."""

    @abstractmethod
    def search(self, pieces: Iterable[Piece]) -> Iterator[Recognized]:
        """The list of each piece, in order. Only a few pieces are held at a time."""


class Segmenter(NamedTuple):
    """Reads audio as segments of at most so many `seconds`."""

    reader: AudioReader
    seconds: float

    def pieces(self, recording: Recording, done: int, frame_seconds: float | None = None) -> Iterator[Piece]:
        """Those that are `done` are decoded and cut again, which is quick, and then left out."""
        assert recording.path
        blocks, rate = (
            self.reader.blocks(recording.path, recording.offset, recording.duration),
            self.reader.rate,
        )
        for number, (first, samples, is_last) in enumerate(segments_of(blocks, rate, self.seconds)):
            if number >= done:
                span = recording.offset + first / rate, recording.offset + (first + len(samples)) / rate
                yield Piece(recording, number, is_last, samples, frame_seconds, span)


class _CtcRecognizer(Recognizer):
    def __init__(self, search: CtcSearch) -> None:
        self._decoder, self._hotwords, self._threads = search

    def search(self, pieces: Iterable[Piece]) -> Iterator[Recognized]:
        def searched(piece: Piece) -> Recognized:
            hotwords = self._hotwords.get(piece.recording.id)
            return Recognized(piece, self._decoder.decode(piece.values, hotwords=hotwords))

        return map(searched, pieces) if self._threads == 1 else in_order(searched, pieces, self._threads)


class StoredScores(_CtcRecognizer):
    """An array stays whole, however long: the search takes a block of frames at a time."""

    def __init__(
        self, search: CtcSearch, reader: ScoreReader, labels: list[str], frame_seconds: float | None
    ) -> None:
        super().__init__(search)
        self._reader, self._labels, self._frame_seconds = reader, labels, frame_seconds

    def pieces(self, recording: Recording, done: int) -> Iterator[Piece]:
        scores = self._decoder.checked(self._reader.read(recording), recording.place)
        yield Piece(recording, 0, True, scores, self._frame_seconds or self._usual_frame_seconds())

    def _usual_frame_seconds(self) -> float | None:
        """Scores do not state their frame rate, and other models' frames last from 10 to 80 ms."""
        if "|" not in self._labels:
            announce("word times are counted in frames; frame_seconds= turns them into seconds")
            return None
        announce(f"a frame is taken to last {_WAV2VEC2_FRAME} s, as in wav2vec2; frame_seconds= changes that")
        return _WAV2VEC2_FRAME


class CtcAudio(_CtcRecognizer):
    def __init__(self, search: CtcSearch, segmenter: Segmenter, model: "CtcModel", run: "Runner") -> None:
        super().__init__(search)
        self._segmenter, self._model, self._run = segmenter, model, run

    def pieces(self, recording: Recording, done: int) -> Iterator[Piece]:
        for piece in self._segmenter.pieces(recording, done):
            scores = self._decoder.checked(self._run(self._model.scores, piece.values), recording.place)
            # Configs state the frame rate in many ways. This is right to within a frame at the end.
            frame_seconds = len(piece.values) / self._model.rate / max(len(scores), 1)
            yield piece._replace(values=scores, frame_seconds=frame_seconds)


class WhisperAudio(Recognizer):
    def __init__(self, segmenter: Segmenter, model: "Whisper", run: "Runner") -> None:
        self._segmenter, self._model, self._run = segmenter, model, run

    def pieces(self, recording: Recording, done: int) -> Iterator[Piece]:
        return self._segmenter.pieces(recording, done, self._model.frame_seconds)

    def search(self, pieces: Iterable[Piece]) -> Iterator[Recognized]:
        return (Recognized(piece, *self._run(self._model.transcribe, piece.values)) for piece in pieces)

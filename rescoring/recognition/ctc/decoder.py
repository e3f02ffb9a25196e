"""The decoder that is built once, and then turns arrays of CTC scores into lists of transcripts."""

from collections.abc import Iterable, Iterator, Mapping
from inspect import signature
from itertools import repeat
from operator import attrgetter, mul
from typing import Any

import numpy as np

from cslm.errors import InputError
from cslm.mixture.model import LanguageModel
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.signatures import takes
from cslm.runtime.threads import in_order
from cslm.scorers.loading import check_predicts_words, open_word_model
from cslm.text.units import Units
from rescoring.hotwords.matching import HotWords
from rescoring.hotwords.odds import share_of_bonus
from rescoring.hotwords.reading import read_hotwords
from rescoring.hotwords.requests import of_request
from rescoring.hotwords.units import keys_of
from rescoring.recognition import features
from rescoring.recognition.ctc.found import Found
from rescoring.recognition.ctc.guide import Guides
from rescoring.recognition.ctc.label_files import read_labels
from rescoring.recognition.ctc.labels import Labels
from rescoring.recognition.ctc.language_model import MatchedModel
from rescoring.recognition.ctc.options import CtcDecoderOptions
from rescoring.recognition.ctc.scores import ScoreChecker
from rescoring.recognition.ctc.search import Search
from rescoring.recognition.ctc.weights import search_weights
from rescoring.recognition.transcripts import Transcript

_UNNAMED = "scores"


def _as_given(options: CtcDecoderOptions) -> CtcDecoderOptions:
    return options


_as_given.__name__ = "CtcDecoder"  # for the message about a mistaken keyword
_checked_options = takes(CtcDecoderOptions)(_as_given)


class CtcDecoder:
    """A CTC prefix beam search, with an optional word model and hot words. Threads may share it.

    Args:
        labels: Those of the scores' columns: a list, a mapping from labels to columns, or a file of either.
        model: A model folder, an ARPA file, a KenLM binary, or what `cslm.load` returns for one.
        options: The other keys of `cslm recognize` that concern the search, such as `hypotheses`, `beam`,
            `blank`, `weights`, `hotwords` and `threads`.

    Attributes:
        labels: In the order of their columns.
        weights: By feature. They are scaled so that the acoustic score has the weight 1.
    """

    __signature__ = signature(_checked_options).replace(return_annotation=None)

    @announced_on_success()
    def __init__(self, labels: Any, model: Any = None, **options: Any) -> None:
        self._options = own = _checked_options(labels, model, **options)
        self.labels, origin = read_labels(own.labels)
        self._labels = Labels(self.labels, origin, own.blank)
        alphabet = self._labels.usual_alphabet
        self._hotwords = None if own.hotwords is None else read_hotwords(own.hotwords).only_list()
        self._model = None
        if model is not None:
            self._model = MatchedModel(_opened(own), alphabet, Units.from_options(own))
        # Thai, say, may well be written and modelled as words.
        is_unspaced = alphabet.is_unspaced and (self._model is None or self._model.reads_characters)
        known_words = len(self._model.vocabulary) if self._model else 1
        self.weights = search_weights(own.weights, model is not None, is_unspaced, known_words)
        self._guides = Guides(self._model, dict(self.weights))
        self.stream().finish()  # so that no request waits for kernels to load

    def decode(self, scores: Any, *, hotwords: Any = None) -> list[Transcript]:
        """The distinct transcripts of one recording, best first. There is always at least one.

        Args:
            scores: Logits or log-probabilities as [frames, labels], in numpy or torch.
            hotwords: In the place of the decoder's own: a list of strings, or a mapping to their weights.
        """
        return self._decoded(scores, hotwords, _UNNAMED)

    def decode_many(
        self, arrays: Iterable[Any], *, hotwords: Iterable[Any] | None = None
    ) -> Iterator[list[Transcript]]:
        """`decode` each of the `arrays` on several threads, and yield the results in order.

        Only a few arrays are held at a time. `hotwords` has a list, or None, for each of them.
        """
        if isinstance(arrays, Mapping):
            raise InputError("arrays: are by id, but the results have no ids; give arrays.values()")

        def decoded(numbered: tuple[int, tuple[Any, Any]]) -> list[Transcript]:
            number, (scores, own_hotwords) = numbered
            return self._decoded(scores, own_hotwords, f"array {number}")

        lists = repeat(None) if hotwords is None else hotwords
        tasks, threads = enumerate(zip(arrays, lists, strict=hotwords is not None)), self._options.threads
        return map(decoded, tasks) if threads == 1 else in_order(decoded, tasks, threads)

    def checked(self, scores: Any, name: str = _UNNAMED) -> np.ndarray:
        """The scores as the search takes them. If it cannot, an InputError starts with `name`."""
        return ScoreChecker(self._labels, name).checked(scores)

    def stream(self, *, hotwords: Any = None) -> "CtcStream":
        """Start a recording whose scores come in chunks. `hotwords` is as in `decode`."""
        return CtcStream(self, hotwords, _UNNAMED)

    def _decoded(self, scores: Any, hotwords: Any, name: str) -> list[Transcript]:
        stream = CtcStream(self, hotwords, name)
        stream._advance(scores)
        return stream.finish()

    def _ranked(self, search: Search, hotwords: HotWords | None) -> list[Transcript]:
        """End the search, and give its texts the features that the rest of the program would give them."""
        # The search reads marks, and hot words that overlap or repeat, more simply than the features do.
        may_reorder = bool(hotwords) or bool(self._model and not self._model.is_searched_exactly)
        found = search.finish(None if may_reorder else self._options.hypotheses)
        columns = self._features(found, hotwords)
        weights, rows = [self.weights[name] for name in columns], list(zip(*columns.values(), strict=True))
        scores = [sum(map(mul, weights, row)) for row in rows]
        by_name = [dict(zip(columns, row, strict=True)) for row in rows]
        transcripts = map(Transcript, found.texts, scores, by_name, found.words)
        return sorted(transcripts, key=attrgetter("score"), reverse=True)[: self._options.hypotheses]

    def _features(self, found: Found, hotwords: HotWords | None) -> dict[str, list[float]]:
        texts, columns = found.texts, {features.ACOUSTIC: found.log_probs.tolist()}
        if self._model:
            columns[features.LANGUAGE_MODEL], columns[features.UNKNOWN_WORDS] = self._model.features(found)
            columns[features.UNKNOWN_LETTERS] = found.unknown_letters.astype(float).tolist()
        columns[features.WORD_PENALTY] = [0.0 - text.count(" ") - bool(text) for text in texts]
        if features.CHARACTER_PENALTY in self.weights:
            columns[features.CHARACTER_PENALTY] = [0.0 - len(text) + text.count(" ") for text in texts]
        if hotwords is not None:
            share = share_of_bonus(len(hotwords.by_keys))
            columns[features.HOT_WORDS] = [share * hotwords.score(keys_of(text)) for text in texts]
        return columns


class CtcStream:
    """One recording that is decoded as it arrives. `CtcDecoder.stream` makes one, for a single thread."""

    def __init__(self, decoder: CtcDecoder, hotwords: Any, name: str) -> None:
        self._decoder, self._checker = decoder, ScoreChecker(decoder._labels, name)
        self._hotwords = decoder._hotwords if hotwords is None else of_request(hotwords)
        self._search: Search | None = None  # the first chunk's width tells which column is the blank
        self._transcripts: list[Transcript] | None = None

    def add(self, chunk: Any) -> str:
        """Take the next [frames, labels] scores, and return the best text so far, which may yet change.

        A chunk that is refused changes nothing.
        """
        self._advance(chunk)
        return self._search.best_text() if self._search else ""

    def finish(self) -> list[Transcript]:
        """End the recording, and return what `CtcDecoder.decode` gives for all the chunks as one array."""
        if self._transcripts is None:
            self._transcripts = self._decoder._ranked(self._started(), self._hotwords)
        return self._transcripts

    def _advance(self, chunk: Any) -> None:
        if self._transcripts is not None:
            raise InputError("this stream has been finished; start another with the decoder's stream()")
        if len(scores := self._checker.checked(chunk)):
            self._started().add(scores)

    def _started(self) -> Search:
        if self._search is None:
            decoder = self._decoder
            alphabet = self._checker.alphabet or decoder._labels.usual_alphabet
            guide, model = decoder._guides.guide(alphabet, self._hotwords), decoder._model
            self._search = Search(guide, model.asked if model else None, decoder._options.beam_size)
        return self._search


def _opened(options: CtcDecoderOptions) -> LanguageModel:
    try:
        check_predicts_words(options.model)
    except InputError as error:
        raise InputError(f"{error}, by giving it and the lists to `cslm run`") from None
    return open_word_model(options.model, options)

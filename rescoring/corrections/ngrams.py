"""A Kneser-Ney model that scores only the words around each change."""

from collections.abc import Sequence

import numpy as np

from cslm.backoff.estimation import estimate_backoff
from cslm.backoff.lookups import context_states, word_log_probs
from cslm.text import vocabulary
from cslm.text.sentences import Text
from rescoring.corrections.table import START
from rescoring.corrections.words import Change, Phrase

ORDER = 4


class NGramModel:
    def __init__(self, sentences: Sequence[Phrase]) -> None:
        self._model = estimate_backoff(Text.of(map(" ".join, sentences)), ORDER, quiet=True)
        self._ids = {word: number for number, word in enumerate(self._model.vocabulary.words)}
        del self._ids[START]  # which a model cannot predict

    def log_probs(self, words: Phrase, changes: Sequence[Change]) -> list[float]:
        """For each of the `changes` to `words`: the log probability of the new words, and of those after."""
        width, ids, unknown = ORDER - 1, self._ids, vocabulary.UNKNOWN
        padded = [*[vocabulary.START] * width, *(ids.get(word, unknown) for word in words), vocabulary.END]
        windows, bounds = [], [0]
        for start, stop, written in changes:
            windows += padded[start : start + width]
            windows += [ids.get(word, unknown) for word in written]
            windows += padded[stop + width : stop + 2 * width]
            bounds.append(len(windows))
        tokens, trie = np.array(windows, np.int32), self._model.trie
        contexts = np.lib.stride_tricks.sliding_window_view(tokens[:-1], width).copy()
        log_probs = word_log_probs(trie, context_states(trie, contexts), tokens[width:])
        # The n-grams that span two windows are of no use, and some would predict <s>.
        sums = np.append(0.0, np.cumsum(np.where(np.isfinite(log_probs), log_probs, 0.0), dtype=np.float64))
        return (sums[np.array(bounds[1:]) - width] - sums[bounds[:-1]]).tolist()

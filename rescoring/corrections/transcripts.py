"""What the training references say about words: which phrases occur, between which others, and how likely."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from cslm.backoff.kneser_ney import estimate_backoff
from cslm.backoff.trie import context_states, word_log_probs
from cslm.text import vocabulary
from cslm.text.sentences import Text
from rescoring.corrections.table import END, LONGEST, START, Context
from rescoring.corrections.words import Change, Phrase

_ORDER = 4
_LONGEST_FILLER = 3


class Transcripts:
    """The counts and the Kneser-Ney model of some references.

    Args:
        references: The words of each.
        heard: How often the recogniser heard each word in their lists.
    """

    def __init__(self, references: Sequence[Phrase], heard: Mapping[str, float]) -> None:
        self.references, self.heard = references, heard
        self.counts: Counter[Phrase] = Counter()  # of phrases, with the two ends as words
        for reference in references:
            padded = (START, *reference, END)
            for length in range(1, LONGEST + 2):
                self.counts.update(zip(*(padded[shift:] for shift in range(length)), strict=False))
        self.counts[()] = sum(map(len, references)) + len(references)
        self.words = dict(Counter(word for reference in references for word in reference).most_common())
        fillers: dict[Context, list[Phrase]] = defaultdict(list)
        for phrase, _ in self.counts.most_common():
            if 2 <= len(phrase) <= 2 + _LONGEST_FILLER:
                fillers[phrase[0], phrase[-1]].append(phrase[1:-1])
        self.fillers = dict(fillers)  # what stands between two words, the commonest first
        self._model = estimate_backoff(Text.of(map(" ".join, references)), _ORDER, quiet=True)
        self._ids = {word: number for number, word in enumerate(self._model.vocabulary.words)}
        del self._ids[START]  # which a model cannot predict

    def log_probs(self, words: Phrase, changes: Sequence[Change]) -> np.ndarray:
        """For each of the `changes` to `words`: the log probability of the new words, and of those after."""
        width, ids = _ORDER - 1, self._ids
        padded = [*[vocabulary.START] * width, *(ids.get(word, 0) for word in words), vocabulary.END]
        windows, bounds = [], [0]
        for start, stop, written in changes:
            windows += padded[start : start + width]
            windows += [ids.get(word, vocabulary.UNKNOWN) for word in written]
            windows += padded[stop + width : stop + 2 * width]
            bounds.append(len(windows))
        tokens, trie = np.array(windows, np.int32), self._model.trie
        contexts = np.lib.stride_tricks.sliding_window_view(tokens[:-1], width).copy()
        log_probs = word_log_probs(trie, context_states(trie, contexts), tokens[width:])
        starts, stops = np.array(bounds[:-1]), np.array(bounds[1:]) - width
        sums = np.append(0.0, np.cumsum(np.where(np.isfinite(log_probs), log_probs, 0.0)))
        return sums[stops] - sums[starts]

"""What a search ends with."""

from typing import NamedTuple

import numpy as np

from rescoring.recognition.ctc.timed_words import TimedWords


class Found(NamedTuple):
    """Each field has an item for each text, in the order of `scores`."""

    texts: list[str]
    words: list[TimedWords]
    log_probs: np.ndarray  # the acoustic ones, summed over each text's paths within the beam
    model_log_probs: np.ndarray  # with the whole of <unk> for each unknown word
    unknown_words: np.ndarray
    unknown_letters: np.ndarray
    scores: np.ndarray  # the search's own sums of the weighted features, the highest first

    def distinct(self) -> "Found":
        """With equal texts summed. Labels that are bytes can write broken characters, which read alike."""
        if len(set(self.texts)) == len(self.texts):
            return self
        firsts: dict[str, int] = {}
        owners = [firsts.setdefault(text, row) for row, text in enumerate(self.texts)]
        rows, sums = list(firsts.values()), np.full(len(owners), -np.inf)
        np.logaddexp.at(sums, owners, self.log_probs)
        columns = sums, self.model_log_probs, self.unknown_words, self.unknown_letters, self.scores
        return Found(list(firsts), [self.words[row] for row in rows], *(each[rows] for each in columns))

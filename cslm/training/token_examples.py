"""Sentences as a pretrained model's tokens, in batches for fine-tuning."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cslm.arrays.ragged import ranges
from cslm.arrays.spans import offsets_of
from cslm.pretrained.tokeniser import Tokeniser
from cslm.pretrained.windows import sliding_windows
from cslm.runtime.device_memory import upload
from cslm.text.corpus import Corpus

NOT_SCORED = -100  # the target that torch's cross-entropy ignores

_BLOCK_WORDS = 1 << 16  # tokenised at once
_BATCHES_IN_POOL = 16  # whose rows are sorted by length, so that little is padding


class TokenBatch(NamedTuple):
    inputs: Tensor  # [rows, width]; padding comes last, where no real token of a causal model sees it
    targets: Tensor  # [rows, width]: the token after each input, or NOT_SCORED
    words: float  # how many the targets stand for, with each </s>, at the text's mean rate


class TokenExamples:
    """Each sentence is a row, framed as it is for scoring. One that is too long is a row for each window.

    Args:
        corpus: The sentences. Their tokens are held in memory, at four bytes each.
        tokeniser: The model's.
        context: How many tokens the model can read at once.
        device: Where the batches go.
    """

    def __init__(self, corpus: Corpus, tokeniser: Tokeniser, context: int, device: torch.device) -> None:
        tokens, lengths, predicted, start = [], [], [], len(tokeniser.start)
        for block in corpus.blocks(_BLOCK_WORDS):
            rows = []
            for sequence in tokeniser.sequences(list(block)):
                first, *later = sliding_windows(sequence, context, start)
                rows += [first._replace(predicted=first.predicted + 1 - start), *later]
            tokens.append(np.fromiter(chain.from_iterable(row.tokens for row in rows), np.int32))
            lengths.append(np.array([len(row.tokens) for row in rows], np.int64))
            predicted.append(np.array([row.predicted for row in rows], np.int64))
        self._tokens = np.concatenate(tokens)
        self._lengths, self._predicted = np.concatenate(lengths), np.concatenate(predicted)
        self._offsets, self._device = offsets_of(self._lengths), device
        self._words_per_token = (corpus.words + len(corpus)) / self._predicted.sum()
        self.tokens_per_row = float(self._predicted.mean())

    def __len__(self) -> int:
        return len(self._lengths)

    def epoch(
        self, batches: int, random: np.random.Generator, bunch_size: int, done: int = 0
    ) -> Iterator[TokenBatch]:
        """Every row once, in so many `batches`, of which the first `done` are left out."""
        rows, bounds = random.permutation(len(self)), np.arange(batches + 1) * len(self) // batches
        pools = np.repeat(np.arange(batches) // _BATCHES_IN_POOL, np.diff(bounds))
        rows = rows[np.lexsort([self._lengths[rows], pools])]
        for number in islice(random.permutation(batches), done, None):
            yield self._batch(rows[bounds[number] : bounds[number + 1]])

    def in_order(self, batch_size: int) -> list[TokenBatch]:
        """Every row once, from the shortest to the longest."""
        rows = np.argsort(self._lengths, kind="stable")
        return [self._batch(rows[first : first + batch_size]) for first in range(0, len(rows), batch_size)]

    def _batch(self, rows: np.ndarray) -> TokenBatch:
        lengths, predicted = self._lengths[rows], self._predicted[rows]
        to_end = lengths[:, None] - np.arange(lengths.max())  # [rows, width + 1]; 1 at each row's last token
        tokens = np.zeros(to_end.shape, np.int64)
        tokens[to_end > 0] = self._tokens[ranges(self._offsets[rows], lengths)]
        targets = np.where((to_end > 0) & (to_end <= predicted[:, None]), tokens, NOT_SCORED)
        words = float(predicted.sum() * self._words_per_token)
        return TokenBatch(upload(tokens[:, :-1], self._device), upload(targets[:, 1:], self._device), words)

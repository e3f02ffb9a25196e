"""Training n-grams with their sources. They are drawn by sentence, so that each source is encoded once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from cslm.neural.source import SourceBatch
from cslm.neural.weights import Shape
from cslm.text.sentences import Sources, Text
from cslm.text.vocabulary import UNKNOWN
from cslm.training.examples import Batch, Examples, WeightedCorpus
from cslm.training.pool import Ranks, places_to_hide


class PairExamples(Examples):
    """`Examples` of corpora that have sources, all in one pool. Each batch carries its n-grams' sources."""

    def __init__(self, corpora: Sequence[WeightedCorpus], shape: Shape, device: torch.device) -> None:
        super().__init__(corpora, shape, device)
        text = self._corpus.whole()
        assert text.sources
        self._sources = text.sources
        self._first_starts = text.offsets[:-1] + shape.order * np.arange(len(text))

    def in_order(self, batch_size: int) -> list[Batch]:
        parts, ranks = self._whole.known_starts().cpu().split(batch_size), self._whole.ranks
        return [self._batch(part.numpy(), Ranks(ranks, ranks), self._sources.text) for part in parts]

    def epoch(
        self, batches: int, random: np.random.Generator, bunch_size: int = 1, done: int = 0
    ) -> Iterator[Batch]:
        """An epoch's batches, with <unk> for some rare source words too. No two n-grams share a context."""
        ranks = self._whole.with_rare_words_hidden(self._counts, random, 1)
        source = self._sources.text
        tokens = source.tokens.copy()
        tokens[places_to_hide(source.counts(), tokens, random)] = UNKNOWN
        drawn = [
            np.resize(self._by_sentence(starts.numpy(), random), draws)
            for starts, draws in zip(self._whole.starts.cpu().split(self._sizes), self._draws, strict=True)
        ]
        shuffled = self._by_sentence(np.concatenate(drawn), random)
        for starts in np.array_split(shuffled, batches)[done:]:
            yield self._batch(starts, ranks, replace(source, tokens=tokens))

    def _by_sentence(self, starts: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """`starts` shuffled, but with each run of one sentence's n-grams kept together."""
        runs = np.cumsum(np.diff(self._sentences(starts), prepend=0) != 0)
        return starts[np.argsort(random.permutation(len(starts) + 1)[runs], kind="stable")]

    def _sentences(self, starts: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._first_starts, starts, side="right") - 1

    def _batch(self, starts: np.ndarray, ranks: Ranks, source: Text) -> Batch:
        sources = Sources(source, self._sources.numbers[self._sentences(starts)])
        places = self._whole.on_device(starts)
        contexts = ranks.as_contexts.unfold(0, self._shape.order - 1, 1)[places]  # [n-grams, order - 1]
        rows, words = (
            torch.arange(len(starts), device=self._device),
            self._whole.targets(ranks.as_targets, places),
        )
        return Batch(contexts, rows, words, SourceBatch.of(sources, self._device))

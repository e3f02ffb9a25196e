"""Training n-grams with their sources. They are drawn by sentence, so that each source is encoded once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from cslm.neural.source import SourceBatch
from cslm.neural.weights import Shape
from cslm.text.sentences import Sources, Text
from cslm.text.vocabulary import UNKNOWN
from cslm.training.examples import Batch, Examples, WeightedText, places_to_hide


class PairExamples(Examples):
    """`Examples` of corpora that have sources. Each batch carries the sources of its n-grams."""

    def __init__(self, corpora: Sequence[WeightedText], shape: Shape, device: torch.device) -> None:
        super().__init__(corpora, shape, device)
        text = Text.join([corpus.text for corpus in corpora])
        assert text.sources
        self._sources = text.sources
        self._first_starts = text.offsets[:-1] + shape.order * np.arange(len(text))

    def in_order(self, batch_size: int) -> list[Batch]:
        parts = self._known_starts().cpu().split(batch_size)
        return [self._batch(part.numpy(), self._ranks, self._ranks, self._sources.text) for part in parts]

    def epoch(self, batches: int, random: np.random.Generator, bunch_size: int = 1) -> Iterator[Batch]:
        """<unk> stands in for some of the rarest source words too. No two n-grams share a context."""
        context_ranks, target_ranks = self._with_rare_words_hidden(random)
        source = self._sources.text
        tokens = source.tokens.copy()
        tokens[places_to_hide(source.counts(), tokens, random)] = UNKNOWN
        drawn = [
            np.resize(self._by_sentence(starts.cpu().numpy(), random), draws)
            for starts, draws in zip(self._starts, self._draws, strict=True)
        ]
        for starts in np.array_split(self._by_sentence(np.concatenate(drawn), random), batches):
            yield self._batch(starts, context_ranks, target_ranks, replace(source, tokens=tokens))

    def _by_sentence(self, starts: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """`starts` shuffled, but with each run of one sentence's n-grams kept together."""
        runs = np.cumsum(np.diff(self._sentences(starts), prepend=0) != 0)
        return starts[np.argsort(random.permutation(len(starts) + 1)[runs], kind="stable")]

    def _sentences(self, starts: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._first_starts, starts, side="right") - 1

    def _batch(self, starts: np.ndarray, context_ranks: Tensor, target_ranks: Tensor, source: Text) -> Batch:
        sources = Sources(source, self._sources.numbers[self._sentences(starts)])
        places = self._on_device(starts)
        contexts = context_ranks.unfold(0, self._order - 1, 1)[places]  # [n-grams, order - 1]
        rows = torch.arange(len(starts), device=self._device)
        return Batch(
            contexts, rows, self._targets(target_ranks, places), SourceBatch.of(sources, self._device)
        )

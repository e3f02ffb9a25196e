"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), as KenLM's lmplz estimates it.

Pieces of the text are counted into sorted runs, and the runs are merged. Then counts are adjusted, discounted
and interpolated. The cost is two sorts of the text for each order above the first. All of it is numpy on
blocks of a bounded size, so nothing waits to be compiled.

Discounts come from all n-grams, before any pruning. <unk> gets an equal share of what the 1-grams' discounts
free, and after it the model gives its 1-gram distribution. A literal <unk> in the text, which lmplz refuses,
is counted like any other word.
"""

import logging
from collections.abc import Iterable, Iterator
from itertools import compress, pairwise

import numpy as np

from cslm.backoff.estimation.counts import Counts
from cslm.backoff.estimation.discounts import FIXED_DISCOUNTS, estimated_discounts
from cslm.backoff.estimation.estimate import Estimate
from cslm.backoff.estimation.interpolation import DiscountedOrder, interpolated_levels
from cslm.backoff.estimation.merging import merged_orders
from cslm.backoff.estimation.pruning import UNPRUNED, Pruning
from cslm.backoff.estimation.runs import count_runs
from cslm.backoff.estimation.suffixes import adjusted_counts
from cslm.backoff.estimation.workspace import Workspace, least_memory
from cslm.backoff.table import BackoffTable
from cslm.disk.columns import Column
from cslm.errors import InputError
from cslm.text.corpus import Corpus
from cslm.text.sentences import Text
from cslm.text.vocabulary import Vocabulary

__all__ = ["Estimate", "Pruning", "Workspace", "estimate_backoff", "estimate_corpus", "least_memory"]


def estimate_backoff(text: Text, order: int, *, quiet: bool = False) -> BackoffTable:
    """The unpruned model of a text, in memory and over that text's vocabulary.

    Args:
        text: At least one sentence.
        order: The length of the longest n-grams, 1 or more.
        quiet: Whether to leave out the warning that a small text gets fixed discounts.
    """
    return _estimate(text.vocabulary, [text], order, Workspace(), UNPRUNED, quiet).table()


def estimate_corpus(
    corpus: Corpus, order: int, space: Workspace, pruning: Pruning = UNPRUNED, *, quiet: bool = False
) -> Estimate:
    """The model of a text of any length, over its vocabulary less any pruned words.

    The values do not depend on the `space`. The other arguments are those of `estimate_backoff`.
    """

    def blocks() -> Iterator[Text]:
        done = 0
        for block in corpus.blocks(space.block):
            space.progress("counting", done / len(corpus))
            yield block
            done += len(block)

    return _estimate(corpus.vocabulary, blocks(), order, space, pruning, quiet)


def _estimate(
    vocabulary: Vocabulary, texts: Iterable[Text], order: int, space: Workspace, pruning: Pruning, quiet: bool
) -> Estimate:
    text = count_runs(texts, len(vocabulary), order, space)
    if not text.occurrences.any():
        raise InputError("there is no text to estimate a back-off model from; give at least one sentence")
    merged, levels = [], []
    for ngrams in merged_orders(text, space):
        merged.append(ngrams)
        space.progress("merging", len(merged) / order)
    orders = _discounted(merged, text.first_places, pruning, space, quiet)
    del merged  # so that each order's files go once it is interpolated
    is_kept = pruning.kept_words(text.occurrences)
    for level in interpolated_levels(orders, is_kept, space):
        levels.append(level)
        space.progress("interpolating", len(levels) / order)
    return Estimate(vocabulary if is_kept.all() else Vocabulary(compress(vocabulary.words, is_kept)), levels)


def _discounted(
    merged: list[Counts[Column]], first_places: np.ndarray, pruning: Pruning, space: Workspace, quiet: bool
) -> list[DiscountedOrder]:
    counts = [adjusted_counts(own.occurrences, longer.suffixes, space) for own, longer in pairwise(merged)]
    counts.append(merged[-1].occurrences)
    estimates = estimated_discounts(merged, counts, first_places, space)
    failed = [f"{order}-grams" for order, found in enumerate(estimates, 1) if found is None]
    if failed and not quiet:
        logging.getLogger(__name__).warning(
            "The text is too small or regular to give Kneser-Ney discounts for %s; using 0.5, 1 and 1.5",
            ", ".join(failed),
        )
    discounts = [FIXED_DISCOUNTS if found is None else found for found in estimates]
    # The 1-grams are pruned as words, since the markers must stay.
    least = [0, *map(pruning.least_occurrences, range(2, len(merged) + 1))]
    return list(map(DiscountedOrder, merged, counts, discounts, least))

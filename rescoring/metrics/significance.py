"""Confidence intervals and paired tests by the bootstrap (Koehn, 2004).

The cost is the sentences times the resamples. Statistics have a row for each sentence, and one seed draws the
same sentences for every system and metric. Drawing is most of the cost, so `resampled` does it once for all.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from cslm.arrays.jit import lean_kernel, summing_kernel
from rescoring.metrics.conventions import RESAMPLES
from rescoring.metrics.metric import Metric

_TAIL = 0.025
_DRAWS_AT_ONCE = 1 << 16
_RESAMPLES_AT_ONCE, _SENTENCES_AT_ONCE = 40, 1 << 10  # whose counts and statistics meet in the cache
_DECIMALS = 10  # a smaller difference is rounding error, and must count as a tie


class Difference(TypedDict):
    """How a system's score differs from a baseline's by one metric, and how certain that is."""

    score: float
    baseline: float
    difference: float  # score minus baseline, whichever way is better
    interval: list[float]  # the ends of the difference's 95% interval
    p_value: float  # two-sided


class Resampled(NamedTuple):
    """One system's statistics for one metric, summed over the sentences and over each resample of them."""

    total: np.ndarray
    sums: np.ndarray  # (resamples, statistics)

    def interval(self, metric: Metric) -> list[float]:
        """The low and high ends of the corpus score's 95% interval."""
        return _middle(metric.scores(self.sums))

    def difference_from(self, baseline: "Resampled", metric: Metric) -> Difference:
        """Compare with a `baseline` on the same resamples.

        The p-value is twice the share of resamples on the rarer side of zero, to agree with the interval.
        """
        differences = metric.scores(self.sums) - metric.scores(baseline.sums)
        differences = np.round(differences, _DECIMALS) + 0.0  # no minus zero
        contrary = int(min((differences <= 0).sum(), (differences >= 0).sum()))
        score, baseline_score = metric.score(self.total), metric.score(baseline.total)
        return Difference(
            score=score,
            baseline=baseline_score,
            difference=score - baseline_score,
            interval=_middle(differences),
            p_value=min(1.0, 2 * (contrary + 1) / (len(self.sums) + 1)),  # so many draws cannot prove a zero
        )


def confidence_interval(
    metric: Metric, statistics: np.ndarray, seed: int = 0, resamples: int = RESAMPLES
) -> list[float]:
    """The low and high ends of the corpus score's 95% interval."""
    return resampled([statistics], seed, resamples)[0].interval(metric)


def paired_comparison(
    metric: Metric, statistics: np.ndarray, baseline: np.ndarray, seed: int = 0, resamples: int = RESAMPLES
) -> Difference:
    """Compare a system's `statistics` with a `baseline`'s, on the same resamples."""
    ours, theirs = resampled([statistics, baseline], seed, resamples)
    return ours.difference_from(theirs, metric)


def resampled(tables: Sequence[np.ndarray], seed: int = 0, resamples: int = RESAMPLES) -> list[Resampled]:
    """Sum each of the `tables` of statistics, which may be of any type of number, over the same resamples."""
    sentences, ends = len(tables[0]), np.cumsum([table.shape[1] for table in tables])
    sums = []
    for counts in _draw_counts(sentences, seed, resamples):
        sums.append(np.zeros((len(counts), ends[-1])))
        for start in range(0, sentences, _SENTENCES_AT_ONCE):
            rows = slice(start, min(start + _SENTENCES_AT_ONCE, sentences))
            block = np.empty((ends[-1], rows.stop - start))
            np.concatenate([table[rows].T for table in tables], out=block)
            _add_products(counts[:, rows].astype(np.float64), block, sums[-1])
    by_table = np.hsplit(np.concatenate(sums)[:resamples], ends[:-1])
    # A column at a time, since numpy's order of adding a whole table depends on its layout in memory.
    totals = (np.array([column.sum(dtype=np.float64) for column in table.T]) for table in tables)
    return list(map(Resampled, totals, by_table))


def _draw_counts(sentences: int, seed: int, resamples: int) -> Iterator[np.ndarray]:
    """How often each sentence is drawn: (resamples, sentences), in batches that may go past the last."""
    generator = np.random.default_rng(seed)
    at_once = max(1, _DRAWS_AT_ONCE // sentences)
    counts = np.empty((_RESAMPLES_AT_ONCE, sentences), np.uint8)  # the odds of 256 draws are below 1e-500
    for _ in range(0, resamples, len(counts)):
        for first in range(0, len(counts), at_once):
            own = counts[first : first + at_once]
            _tally(generator.integers(sentences, size=own.shape, dtype=np.uint32), own)
        yield counts


@lean_kernel
def _tally(draws: np.ndarray, counts: np.ndarray) -> None:
    for resample in range(len(draws)):
        own = counts[resample]
        own[:] = 0
        for sentence in draws[resample]:
            own[sentence] += 1


@summing_kernel
def _add_products(counts: np.ndarray, statistics: np.ndarray, sums: np.ndarray) -> None:
    """`sums += counts @ statistics.T`, four resamples at a time. BLAS's threads would spin between calls."""
    for first in range(0, len(counts), 4):
        for column in range(len(statistics)):
            one = two = three = four = 0.0
            for sentence in range(statistics.shape[1]):
                value = statistics[column, sentence]
                one += counts[first, sentence] * value
                two += counts[first + 1, sentence] * value
                three += counts[first + 2, sentence] * value
                four += counts[first + 3, sentence] * value
            for resample, total in enumerate((one, two, three, four)):
                sums[first + resample, column] += total


def _middle(values: np.ndarray) -> list[float]:
    cut = int(_TAIL * len(values))
    return np.sort(values)[[cut, -1 - cut]].tolist()

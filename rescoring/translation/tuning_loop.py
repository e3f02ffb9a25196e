"""Tuning a system (Och 2003): decode, pool the lists with those before, find the pool's best weights."""

import logging
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import distinct_rows, row_numbers
from cslm.arrays.spans import offsets_of
from cslm.runtime.figures import Figures
from cslm.runtime.threads import in_order
from rescoring.metrics.metric import Metric
from rescoring.metrics.references import References
from rescoring.nbest.lists import UNKNOWN_WORDS
from rescoring.translation.dev_sets import DevSet
from rescoring.translation.search.decoder import decode, windows
from rescoring.translation.system import System
from rescoring.translation.tuning_effort import TuningEffort
from rescoring.tuning.problem import Problem, normalised
from rescoring.tuning.search import WeightSearch

_PATIENCE = 4  # rounds without a better score

_log = logging.getLogger(__name__)


class _Pool(NamedTuple):
    """Hypotheses, sorted by sentence. Their words are not needed once they are counted."""

    sentences: np.ndarray
    features: np.ndarray
    statistics: np.ndarray

    @classmethod
    def join(cls, pools: list[Self]) -> Self:
        """One pool, without the rows that no tuner could tell from an earlier one."""
        whole = cls(*map(np.concatenate, zip(*pools, strict=True)))
        rows, _ = distinct_rows(np.column_stack(whole).astype(np.float32))
        rows = rows[np.argsort(whole.sentences[rows], kind="stable")]
        return cls(*(array[rows] for array in whole))

    @property
    def offsets(self) -> np.ndarray:
        return offsets_of(np.bincount(self.sentences))


@dataclass(frozen=True)
class TuningLoop:
    """Tunes for `metric`. In each round, `search` finds the best weights for all the lists so far."""

    metric: Metric
    search: WeightSearch
    effort: TuningEffort

    def run(self, system: System, dev: DevSet) -> tuple[System, Figures]:
        """Tune the system on `dev`.

        Returns:
            The system of the best round, and figures: its `tuned` score, and the scores of all `rounds`. The
            first round has the weights that the system came with.
        """
        system = system if dev.source.is_text else system.with_posterior_feature()
        systems: list[System] = []
        scores: list[float] = []
        earlier: _Pool | None = None
        while True:
            lists = self._decoded(system, dev)
            systems.append(system)
            scores.append(self.metric.score(lists.statistics[lists.offsets[:-1]].sum(axis=0)))
            _log.info("round %d: %s %.2f", len(scores) - 1, self.metric.label, scores[-1])
            best = scores.index(max(scores) if self.metric.higher_is_better else min(scores))
            pool = _Pool.join([earlier, lists] if earlier else [lists])
            found_nothing = earlier is not None and len(pool.sentences) == len(earlier.sentences)
            is_stale = len(scores) > best + _PATIENCE
            if found_nothing or is_stale or len(scores) > self.effort.iterations:
                return systems[best], {"tuned": scores[best], "rounds": scores}
            system, earlier = self._retuned(system, pool, len(scores)), pool

    def _decoded(self, system: System, dev: DevSet) -> _Pool:
        system, hypotheses = system.with_limits(stack=self.effort.stack), self.effort.hypotheses

        def pooled(window: slice) -> _Pool:
            nbest = decode(dev.source, window, system, hypotheses, distinct=True)
            references = References.of(dev.references[window])
            statistics = self.metric.statistics(nbest.texts, nbest.offsets, references)
            sentences, unknown = row_numbers(nbest.offsets), nbest.features[:, system.column(UNKNOWN_WORDS)]
            # The penalty for an unknown word is not tuned, and outweighs all that is.
            kept = unknown == unknown[nbest.offsets[sentences]]
            return _Pool(sentences[kept] + window.start, nbest.features[kept], statistics[kept])

        parts = in_order(pooled, windows(dev.source, system, hypotheses), self.search.threads)
        return _Pool(*map(np.concatenate, zip(*parts, strict=True)))

    def _retuned(self, system: System, pool: _Pool, round_number: int) -> System:
        tuned, vector = slice(system.column(UNKNOWN_WORDS)), system.vector.copy()
        problem = Problem(pool.features[:, tuned].T, pool.statistics, pool.offsets, self.metric)
        search = replace(self.search, seed=self.search.seed * (self.effort.iterations + 1) + round_number)
        vector[tuned] = normalised(search.run(problem, [vector[tuned]]).weights)
        return system.with_vector(vector)

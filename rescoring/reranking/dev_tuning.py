"""What a run tunes on dev: whether models read prose, the margin of a cascade, and the weights.

For the first two, the costly models score only a sample of the lists, so the cost does not grow with dev.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.mixture.model import LanguageModel
from cslm.mixture.shortlist import ShortListed
from cslm.neural.inference import NetworkModel
from cslm.runtime.decisions import announce, unannounced
from cslm.text.prose import is_bare
from rescoring.features.cascade import PENALTY, PENALTY_WEIGHT, Cascade, CheapRanking, contenders
from rescoring.features.lodr import TranscriptModel
from rescoring.metrics.references import References
from rescoring.nbest.lists import NBest
from rescoring.report.cascade import CascadeResults
from rescoring.reranking.rescorer import Rescorer
from rescoring.tuning.held_out import is_clearly_better
from rescoring.tuning.problem import Problem
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import Weights, by_column, by_name

SAMPLED_LISTS = 300
_KEPT_WINNERS = 0.95  # of those that the costly models bring to the top, the share within the margin
_LEAST_CONTESTED = 0.2  # of the lists, so that tuning sees the costly models even if the sample needed none


class DevTuning(NamedTuple):
    """Dev's lists as the decoder wrote them, and how they are tuned."""

    nbest: NBest
    references: References
    tuner: Tuner
    start: Weights | None = None

    def with_prose_settled(self, rescorer: Rescorer) -> Rescorer:
        """Unless `prose=` is given, try it on lists that lack capitals or marks, and keep it if it gains."""
        firsts = self.nbest.texts.take(self.nbest.offsets[:-1])
        is_open = rescorer.scorings["dev"].prose is None and any(each.reads_prose for each in rescorer.models)
        if not (is_open and is_bare(firsts)):
            return rescorer
        # Corrections would be applied to all of dev for this, and make no difference to it.
        sample, uncorrected = self._sample, rescorer.without_corrections()
        lists, references = (
            uncorrected.proposed("dev", self.nbest).of_sentences(sample),
            self._sampled_references,
        )
        prose, plain = (uncorrected.with_prose(is_on).scored("dev", lists, sample) for is_on in (True, False))
        ours, theirs = (self.tuner.held_out(each, references, self.start) for each in (prose, plain))
        metric = self.tuner.metric
        after, before = (f"{metric.score(each.sum(axis=0)):.{metric.decimals}f}" for each in (ours, theirs))
        found = f"on {len(sample)} of dev's lists, {metric.label} is {after} as prose and {before} as written"
        is_on = is_clearly_better(metric, ours, theirs)
        if not (is_on or is_clearly_better(metric, theirs, ours)):
            # So few lists hide a small gain, but they do show which form the models have learnt.
            is_on = bool((prose.features - plain.features)[lists.best(lists.totals)].sum() > 0)
            found += f", which is too near to tell, but prose is {'likelier' if is_on else 'no likelier'}"
        announce(
            f"{found}, so pretrained models see capitals and a final mark; prose=false turns that off"
            if is_on
            else f"{found}, so pretrained models see them as written; prose=true turns prose on"
        )
        return rescorer.with_prose(is_on)

    def with_cascade(self, rescorer: Rescorer) -> tuple[Rescorer, CascadeResults]:
        """Tune the cheap features on dev, and choose a margin that holds nearly all the sample's winners."""
        sample, references = self._sample, self._sampled_references
        lists, numbers = rescorer.proposed("dev", self.nbest), _costly(rescorer.models)
        whole = rescorer.scored("dev", lists.of_sentences(sample), sample)
        first = rescorer.scorer("dev").scores(lists.of_sentences(sample[:1]).cut(1), numbers)
        costly = {number: len(scores.log_probs) for number, scores in first.items()}
        cheap = rescorer.scored("dev", lists, without=costly)
        quick = self.tuner._replace(search=replace(self.tuner.search, method="gradient"))
        with unannounced():
            cheap_weights = quick.weights(cheap, self.references, self.start)
            # The winners must be those of the costly models, even where so few lists cannot prove a gain.
            free = quick._replace(search=replace(quick.search, stabilize=False))
            weights = _tuned(whole, references, free, self.start, cheap_weights)
        cascade, scores = Cascade(costly, cheap_weights, 0.0), weights.scores_even_if_tied(whole)
        gaps = CheapRanking.of(cheap.of_sentences(sample), cascade).gaps
        margin = max(_quantile(gaps[whole.best(scores)], _KEPT_WINNERS), _least_margin(cheap, cascade))

        metric = self.tuner.metric
        statistics = metric.statistics(whole.texts, whole.offsets, references)
        rankings = scores, np.where(gaps <= margin, scores, -np.inf)
        free_score, score = (metric.score(statistics[whole.best(each)].sum(axis=0)) for each in rankings)
        cost = free_score - score if metric.higher_is_better else score - free_score
        names = [rescorer.models[number].name for number in numbers]
        results = CascadeResults(names, margin, len(sample), free_score, score, cost, {})
        return replace(rescorer, cascade=cascade._replace(margin=margin)), results

    def weights(self, scored: NBest, cascade: Cascade | None) -> Weights:
        """The tuned weights of dev's `scored` lists, which a `cascade` may have scored."""
        if cascade is None:
            return self.tuner.weights(scored, self.references, self.start)
        found = _tuned(contenders(scored), self.references, self.tuner, self.start, cascade.weights)
        return replace(found, dense=found.dense | {PENALTY: (PENALTY_WEIGHT,)})

    @property
    def _sample(self) -> np.ndarray:
        """The numbers of some evenly spread lists."""
        count = min(SAMPLED_LISTS, len(self.nbest.ids))
        return np.arange(count) * len(self.nbest.ids) // count

    @property
    def _sampled_references(self) -> References:
        return References.of(map(self.references.by_sentence().__getitem__, self._sample))


def _tuned(
    nbest: NBest, references: References, tuner: Tuner, start: Weights | None, cheap: Weights
) -> Weights:
    """Weights that do no worse than the `cheap` ones. Starting from those would tie them to their ratios."""
    nbest_too = nbest.with_omitted(cheap.dense)
    cheap = replace(cheap, dense=by_name(by_column(cheap.dense, nbest_too), nbest_too))
    statistics = tuner.metric.statistics(nbest.texts, nbest.offsets, references)
    problem = Problem(nbest.features.T, statistics, nbest.offsets, tuner.metric)
    if problem.is_flat():
        return cheap
    candidates = tuner.weights(nbest, references, start), cheap
    return max(candidates, key=lambda each: problem.objective(each.scores_even_if_tied(nbest)))


def _costly(models: Sequence[SentenceScorer]) -> list[int]:
    """The numbers of all models but back-off ones; or, if there are no others, that of the last."""
    numbers = [number for number, model in enumerate(models) if not isinstance(model, TranscriptModel)]
    if not numbers:
        raise InputError("cascade=true: there is no model to spare; give one, or leave cascade out")
    return [number for number in numbers if not _is_backoff(models[number])] or numbers[-1:]


def _is_backoff(model: SentenceScorer) -> bool:
    members = model.mixture.members.values() if isinstance(model, LanguageModel) else ()
    return (
        bool(members)
        and not model.reads_source
        and not any(isinstance(each, NetworkModel | ShortListed) for each in members)
    )


def _least_margin(cheap: NBest, cascade: Cascade) -> float:
    """The margin that gives the leader a rival in the share `_LEAST_CONTESTED` of the lists."""
    gaps = CheapRanking.of(cheap, cascade).gaps
    nearest = np.minimum.reduceat(np.where(gaps > 0, gaps, np.inf), cheap.offsets[:-1])
    return _quantile(nearest[np.isfinite(nearest)], _LEAST_CONTESTED)


def _quantile(gaps: np.ndarray, share: float) -> float:
    """The quantile of the gaps that are above 0, or 0 if there are none."""
    return float(np.quantile(gaps[gaps > 0], share, method="higher")) if gaps.any() else 0.0

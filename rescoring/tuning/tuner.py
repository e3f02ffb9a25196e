"""Tuning a list's weights: where to start, and whether the result holds on the whole list."""

import logging
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.matching import sample_of
from cslm.text.scripts import is_unsegmented
from cslm.text.sentences import Text
from rescoring.metrics.metric import Metric
from rescoring.metrics.references import References
from rescoring.nbest.lists import CHARACTER_PENALTY, NBest
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.held_out import FeatureRoles, held_out_choices
from rescoring.tuning.parameters import Parameters
from rescoring.tuning.problem import Problem, normalised, standardised
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.weights import Weights, by_column, by_name

_ROUNDING = 1e-6  # in points of the metric
_MOST_NAMED = 6

_log = logging.getLogger(__name__)


class Tuner(NamedTuple):
    """Tunes lists for a `metric`, by a `search`."""

    metric: Metric
    search: WeightSearch

    def weights(self, nbest: NBest, references: References, init: Weights | None = None) -> Weights:
        """Tune the weights of the list's features.

        Args:
            nbest: The tuning list.
            references: Those of its sentences.
            init: Weights to start from, besides the first pass's.

        Returns:
            Weights under which the list scores at least as well as in the first pass, and as under `init`.
            Where a feature was replaced, the first pass is out of reach: only its hidden penalty is kept.
        """
        nbest, first_pass = _with_first_pass(nbest)
        given = _as_start(init, nbest, first_pass) if init else None
        starts = [given, first_pass] if given else [first_pass]
        statistics = self.metric.statistics(nbest.texts, nbest.offsets, references)
        whole_list = Problem(nbest.features.T, statistics, nbest.offsets, self.metric)
        _check_metric(whole_list, nbest)
        self.search.announce_idle_keys()

        parameters = Parameters.around(starts, nbest, first_pass.hidden_penalty)
        vectors = [parameters.vector(start) for start in starts]
        found = self.search.run(parameters.problem(statistics, self.metric), vectors, parameters.roles())
        if frozen := tuple(compress(parameters.names(), found.is_frozen)):
            announce(f"{', '.join(frozen)}: constant within every list, but for any rounding, so not tuned")

        if unused := [name for at, name in enumerate(parameters.names()) if at in found.unused]:
            announce(
                f"{', '.join(unused)}: no help on held-out sentences, so only the other features are tuned; "
                "stabilize=false tunes all regardless"
            )
        if found.keeps_start:
            kept = "start" if given or nbest.has_replaced_feature else "first pass"
            announce(
                f"no other weights for {_summary(nbest)} do reliably better on held-out "
                f"sentences, so for these features the {kept} is kept, which is a normal result; "
                "stabilize=false tunes regardless"
            )

        # Rounded totals can rank better by luck, so the weights as they will be applied have the last word.
        candidates = [parameters.weights(found.weights), *starts]
        if not nbest.has_replaced_feature:
            candidates.append(_completed(Weights({}, total=1.0), nbest))
        objectives = [whole_list.objective(each.scores_even_if_tied(nbest)) for each in candidates]
        if objectives[0] < found.objective - _ROUNDING:
            _log.warning(
                "the search reached %.2f, but its weights rerank to %.2f; look for extreme feature values",
                abs(found.objective),
                abs(objectives[0]),
            )
        return replace(candidates[objectives.index(max(objectives))], frozen=frozen)

    def held_out(self, nbest: NBest, references: References, init: Weights | None = None) -> np.ndarray:
        """The statistics of each sentence's choice, under weights that were tuned without it.

        Unlike the score after tuning, these are fair between lists with more and with fewer features.
        The arguments are those of `weights`.
        """
        nbest, first_pass = _with_first_pass(nbest)
        start = (_as_start(init, nbest, first_pass) if init else None) or first_pass
        parameters = Parameters.around([start], nbest, first_pass.hidden_penalty)
        statistics = self.metric.statistics(nbest.texts, nbest.offsets, references)
        problem, spreads = standardised(parameters.problem(statistics, self.metric))
        if not (varies := spreads > 0).any() or len(nbest.ids) == 1:  # which leaves nothing to tune on
            return problem.statistics[problem.offsets[:-1]]
        roles = FeatureRoles(*(flags[varies] for flags in parameters.roles()))
        vector = normalised(parameters.vector(start) * spreads)[varies]
        return held_out_choices(problem, vector, roles, self.search.threads)


def _with_first_pass(nbest: NBest) -> tuple[NBest, Weights]:
    """The list as it is tuned, and the weights of its first pass."""
    first_pass = first_pass_weights(nbest)
    # Without spaces, every hypothesis is one word, so the length to tune is that in characters.
    if is_unsegmented(sample_of(Text.of(nbest.texts.take(nbest.offsets[:-1])))):
        nbest = nbest.with_omitted([CHARACTER_PENALTY])
        first_pass = replace(first_pass, dense=by_name(by_column(first_pass.dense, nbest), nbest))
    return nbest, first_pass


def _summary(nbest: NBest) -> str:
    """Enough of the features' names to tell a run's systems apart, since new features come last."""
    names = list(nbest.names)
    return ", ".join(names if len(names) <= _MOST_NAMED else [names[0], "...", *names[2 - _MOST_NAMED :]])


def _check_metric(problem: Problem, nbest: NBest) -> None:
    if not problem.is_flat():
        return
    _, texts = nbest.texts.distinct()
    if (texts != np.repeat(texts[nbest.offsets[:-1]], np.diff(nbest.offsets))).any():
        metric = problem.metric
        score = metric.score(problem.statistics[nbest.offsets[:-1]].sum(axis=0))
        other = "wer" if metric.higher_is_better else "chrf"
        raise InputError(
            f"{metric.label} is {score:.2f} whichever hypotheses are chosen, so it cannot guide tuning; "
            f"give another metric=, such as {other}, or check the references"
        )


def _as_start(init: Weights, nbest: NBest, first_pass: Weights) -> Weights | None:
    """`init` for this list, or None if all its weight was on a total that is left out."""
    init.check_nonzero()
    start = _completed(init, nbest)
    if not first_pass.hidden_penalty:  # only a list that hides a penalty gets one
        start = replace(start, hidden_penalty=None)
    if init.origin and not init.total:
        replace(start, origin=init.origin).scores(nbest)  # which refuses a file that cannot rank
    return None if start.are_all_zero else start


def _completed(init: Weights, nbest: NBest) -> Weights:
    """The list's new features start at 0, and a total that holds a replaced model's score is left out."""
    init.check_fit(nbest, may_lack=True)
    total = 0.0 if nbest.has_replaced_feature else init.total
    return replace(init, dense=by_name(by_column(init.dense, nbest), nbest), total=total, origin="")

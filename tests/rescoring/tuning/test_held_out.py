from dataclasses import replace

import numpy as np
import pytest

from cslm.arrays.strings import Strings
from cslm.runtime.decisions import recorded_decisions
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.references import References
from rescoring.nbest.sentences import SentenceList, packed
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.held_out import _first_near_best, _folds, _shortened, is_clearly_better
from rescoring.tuning.options import METHODS
from rescoring.tuning.parameters import Parameters
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import Weights
from tests.rescoring.tuning.problems import random_problem

pytestmark = pytest.mark.filterwarnings("error")

WER = metric_named("wer")
WORDS, SIZE, OLD = 10, 12, 8


class Lists:
    """Each old feature is an equally noisy count of the errors, so equal weights are the best there are."""

    def __init__(self, sentences=60, seed=0, decoder=(1,) * OLD, new_noise=None):
        rng = np.random.default_rng(seed)
        self.errors = rng.integers(0, 6, sentences * SIZE)
        features = (rng.normal(0, 6, (OLD, len(self.errors))) - self.errors).round(3)
        texts = [b" ".join([b"x"] * errors + [b"a"] * (WORDS - errors)) for errors in self.errors]
        bare = packed(
            SentenceList("", str(at), texts[at * SIZE : (at + 1) * SIZE], None) for at in range(sentences)
        )
        columns = {f"F{number}": column for number, column in enumerate(features)}
        if new_noise is not None:
            columns["CSLM0"] = rng.normal(0, new_noise, len(self.errors)) - self.errors
        self.nbest = replace(bare.without_features(bare.names), totals=decoder @ features).with_features(
            columns
        )
        self.references = References.of([[" ".join("a" * WORDS)]] * sentences)

    def tuned(self, method="mert", init=None, **keys):
        keys |= {} if method == "gradient" else {"restarts": 2}
        with recorded_decisions() as self.decisions:
            return Tuner(WER, WeightSearch(method=method, **keys)).weights(self.nbest, self.references, init)

    def wer(self, scores):
        return 100 * self.errors[self.nbest.best(scores)].mean() / WORDS

    def gain(self, weights):
        return self.wer(self.nbest.totals) - self.wer(weights.scores(self.nbest))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("new_noise", [None, 1e4], ids=["control", "useless feature"])
def test_a_tuned_system_is_kept_and_that_is_said(method, new_noise):
    dev, test = Lists(new_noise=new_noise), Lists(500, 1, new_noise=new_noise)
    assert test.gain(dev.tuned(method)) == 0
    (decision,) = dev.decisions
    assert decision.startswith("no other weights for F0, ..., ")
    assert ("CSLM0" in decision) is (new_noise is not None)
    assert "the first pass is kept, which is a normal result; stabilize=false" in decision


def test_useless_features_do_not_hide_what_the_others_gain():
    dev = Lists(30, decoder=(3, 1, 0.3, 0.5, -1, 1, 0.5, 0.2))
    control, noise = dev.tuned("gradient"), np.random.default_rng(0).normal(size=(4, len(dev.nbest)))
    dev.nbest = dev.nbest.with_features({f"CSLM{number}": row for number, row in enumerate(noise)})
    weights = dev.tuned("gradient")
    assert dev.gain(weights) > 0
    assert {name: row for name, row in weights.dense.items() if any(row)} == {
        name: pytest.approx(row) for name, row in control.dense.items()
    }
    (decision,) = dev.decisions
    assert decision.startswith("CSLM0, CSLM1, CSLM2, CSLM3: no help on held-out sentences")


@pytest.mark.parametrize("scale", [1, -1, np.log(10)], ids=["same", "as a cost", "in another base"])
def test_the_decoders_own_model_added_again_has_no_share_of_the_first_pass(scale):
    dev = Lists(30, decoder=(3, 1, 0.3, 0.5, -1, 1, 0.5, 0.2))
    before = first_pass_weights(dev.nbest).dense
    again = dev.nbest.with_features({"CSLM0": (scale * dev.nbest.features[:, 0]).round(4)})
    assert first_pass_weights(again).dense == {
        name: pytest.approx(row, abs=1e-9) for name, row in (before | {"CSLM0": (0,)}).items()
    }


def test_the_decoders_own_model_added_again_does_not_hide_what_the_others_gain():
    dev = Lists(30, decoder=(3, 1, 0.3, 0.5, -1, 1, 0.5, 0.2))
    control, noise = dev.tuned("gradient"), np.random.default_rng(0).normal(size=(4, len(dev.nbest)))
    added = [*noise, dev.nbest.features[:, 0]]
    dev.nbest = dev.nbest.with_features({f"CSLM{number}": row for number, row in enumerate(added)})
    weights = dev.tuned("gradient")
    assert {name: row for name, row in weights.dense.items() if any(row)} == {
        name: pytest.approx(row) for name, row in control.dense.items()
    }


def test_without_the_stabilisers_dev_gains_and_other_sentences_lose():
    dev, test = Lists(), Lists(500, 1)
    weights = dev.tuned(stabilize=False)
    assert dev.gain(weights) > 0 > test.gain(weights)
    assert not dev.decisions


@pytest.mark.parametrize("method", METHODS)
def test_a_badly_tuned_system_is_tuned_again(method):
    decoder = (3, 1, -1, 0.5, -2, 1, -1, 0.2)
    dev, test = Lists(decoder=decoder), Lists(500, 1, decoder=decoder)
    best = test.gain(Weights({f"F{number}": (1.0,) for number in range(OLD)}))
    assert test.gain(dev.tuned(method)) > 0.75 * best
    assert not dev.decisions


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("sentences", "noise", "share"), [(60, 0.7, 0.93), (300, 3, 0.7)])
def test_a_new_feature_gets_most_of_its_possible_gain(method, sentences, noise, share):
    dev, test = Lists(sentences, new_noise=noise), Lists(500, 1, new_noise=noise)
    by_precision = {f"F{number}": (6.0**-2,) for number in range(OLD)} | {"CSLM0": (noise**-2,)}
    assert test.gain(dev.tuned(method)) > share * test.gain(Weights(by_precision)) > 0
    assert not dev.decisions


@pytest.mark.parametrize("method", METHODS)
def test_too_few_sentences_to_hold_any_out_still_use_an_obvious_feature(method):
    dev = Lists(3, new_noise=0.01)
    weights = dev.tuned(method)
    assert not dev.decisions
    assert weights.dense["CSLM0"][0] > 0 and dev.gain(weights) > 0


@pytest.mark.parametrize("period", [5, 7, 10, 30])
def test_an_empty_hypothesis_on_top_of_every_nth_list_is_tuned_away(period):
    rng = np.random.default_rng(0)
    rows, totals = [], []
    for sentence in range(150):
        # Elsewhere the errors are insertions, so the other lists teach a preference for short hypotheses.
        errors = rng.integers(0, 3, SIZE)
        texts = [b" ".join([b"a"] * 40 + [b"x"] * count) for count in errors]
        scores = rng.normal(-errors, 0.3)
        if sentence % period == 0:
            texts[0], scores[0] = b"", scores.max() + 0.1
        rows.append(SentenceList("", str(sentence), texts, None))
        totals.extend(scores)
    nbest = replace(packed(rows), totals=np.array(totals)).with_features({"Score0": np.array(totals)})
    tuner = Tuner(WER, WeightSearch(restarts=2))
    weights = tuner.weights(nbest, References.of([[" ".join("a" * 40)]] * 150))
    assert not all(nbest.texts.take(nbest.best(nbest.totals)))
    assert all(nbest.texts.take(nbest.best(weights.scores(nbest))))


def test_sentences_are_dealt_in_turn_unless_one_fold_would_hold_the_gain():
    noise = np.random.default_rng(0).normal(size=200)
    assert _folds(noise).tolist() == _folds(0 * noise).tolist() == [0, 1, 2, 3, 4] * 40
    few_large, many_small = noise.copy(), noise.copy()
    few_large[[10, 50]] += 30
    many_small[::5] += 1.2
    assert len(set(_folds(few_large)[[10, 50]])) == 2
    assert np.bincount(_folds(many_small)[::5]).max() < 16
    assert np.bincount(_folds(many_small)).tolist() == [40] * 5


def test_weights_that_were_tuned_with_the_new_feature_are_a_start_like_any_other():
    dev = Lists(new_noise=2)
    first = dev.tuned()
    assert dev.gain(dev.tuned(init=first, seed=1)) == dev.gain(first)
    assert "the start is kept" in dev.decisions[0]


@pytest.mark.parametrize("method", METHODS)
def test_the_threads_change_nothing(method):
    dev = Lists(new_noise=2)
    assert dev.tuned(method, threads=1) == dev.tuned(method, threads=3)


def test_totals_that_rank_nothing_leave_every_feature_free():
    dev = Lists(decoder=(0,) * OLD)
    assert dev.gain(dev.tuned()) > 10


def test_labels_tell_the_length_a_replaced_feature_and_what_a_decoders_total_holds():
    nbest = Lists(2).nbest
    names = ["LM0", "Distortion0", "WordPenalty0", "CSLM0", "OOVReplacedLM0"]
    nbest = nbest.without_features(nbest.names).with_features(dict.fromkeys(names, nbest.totals))

    def flagged(start):
        roles = Parameters.around([start], nbest, None).roles()
        return [[name for name, flag in zip(names, flags, strict=False) if flag] for flags in roles]

    assert flagged(first_pass_weights(nbest)) == [["WordPenalty0"], ["LM0"], []]
    assert flagged(Weights({}, total=1.0))[2] == ["LM0", "Distortion0", "WordPenalty0"]


def test_shortened_lists_keep_the_best_under_each_set_of_weights():
    problem = random_problem(np.random.default_rng(0), sentences=4, most=900)
    weights = list(np.eye(4)[:2])
    short = _shortened(problem, weights)
    assert np.diff(short.offsets).max() <= 200 < np.diff(problem.offsets).max()
    for each in weights:
        assert short.chosen(short.scores(each)).tolist() == problem.chosen(problem.scores(each)).tolist()


def test_a_lead_is_measured_in_standard_errors_of_the_mean():
    dev = Lists(100)
    statistics = WER.statistics(dev.nbest.texts, dev.nbest.offsets, dev.references)
    ours, theirs = dev.nbest.best(dev.nbest.totals), dev.nbest.offsets[:-1]
    gains = dev.errors[theirs] - dev.errors[ours]
    errors = gains.mean() / (gains.std(ddof=1) / 10)
    assert is_clearly_better(WER, statistics[ours], statistics[theirs], 0.999 * errors)
    assert not is_clearly_better(WER, statistics[ours], statistics[theirs], 1.001 * errors)


def test_a_larger_search_space_must_lead_by_a_standard_error():
    metric = metric_named("wer")

    def outcome(wrong):
        texts = Strings.of("x" if sentence in wrong else "a" for sentence in range(40))
        return metric.statistics(texts, np.arange(41), References.of([["a"]] * 40))

    cautious, lucky, better = outcome(range(10)), outcome(range(10, 19)), outcome([])
    assert _first_near_best(metric, [cautious, lucky]) == 0
    assert _first_near_best(metric, [cautious, lucky, better]) == 2

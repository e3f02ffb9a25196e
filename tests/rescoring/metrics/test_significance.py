import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF

from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.significance import confidence_interval, paired_comparison
from rescoring.metrics.tables import comparison_table
from tests.rescoring.metrics.corpora import noisy_copies, sentence_statistics

every_metric = pytest.mark.parametrize("metric", all_metrics(), ids=lambda metric: metric.name)


def two_systems(metric, first_rate, second_rate):
    *outputs, references = noisy_copies(0, 300, first_rate, second_rate, 0)
    return [sentence_statistics(metric, texts, references) for texts in outputs]


@pytest.mark.parametrize(("name", "theirs"), [("bleu", BLEU(tokenize="none")), ("chrf", CHRF())])
def test_the_interval_is_as_wide_as_sacrebleus_under_its_seed(name, theirs, monkeypatch):
    monkeypatch.setenv("SACREBLEU_SEED", "12345")
    texts, references = noisy_copies(0, 301, 0.3, 0)
    metric = metric_named(name)
    low, high = confidence_interval(metric, sentence_statistics(metric, texts, references), seed=12345)
    assert f"± {(high - low) / 2:.3f})" in theirs.corpus_score(texts, [references], n_bootstrap=1000).format(
        3
    )


@every_metric
def test_the_comparison_equals_its_slow_twin(metric):
    ours, theirs = two_systems(metric, 0.3, 0.32)
    samples = np.random.default_rng(7).integers(len(ours), size=(200, len(ours)))
    gaps = sorted(
        round(metric.score(ours[rows].sum(axis=0)) - metric.score(theirs[rows].sum(axis=0)), 10)
        for rows in samples
    )
    found = paired_comparison(metric, ours, theirs, seed=7, resamples=200)
    assert found["interval"] == pytest.approx([gaps[5], gaps[-6]])
    rarer = min(sum(gap <= 0 for gap in gaps), sum(gap >= 0 for gap in gaps))
    assert found["p_value"] == min(1, 2 * (rarer + 1) / 201)


@every_metric
def test_a_system_does_not_differ_from_itself(metric):
    ours, _ = two_systems(metric, 0.3, 0.3)
    found = paired_comparison(metric, ours, ours)
    assert (found["difference"], found["interval"], found["p_value"]) == (0, [0, 0], 1)


@every_metric
def test_a_clear_gain_is_significant_either_way_round(metric):
    better, worse = two_systems(metric, 0.2, 0.4)
    gain, loss = paired_comparison(metric, better, worse), paired_comparison(metric, worse, better)
    assert gain["p_value"] == loss["p_value"] == 2 / 1001
    assert gain["interval"][0] < gain["difference"] < gain["interval"][1]
    assert gain["interval"] == pytest.approx([-end for end in reversed(loss["interval"])])
    assert (gain["difference"] > 0) == metric.higher_is_better


def test_equally_good_systems_differ_significantly_one_time_in_twenty():
    rng, metric = np.random.default_rng(0), metric_named("wer")
    p_values = []
    for seed in range(300):
        lengths, difficulty = rng.integers(5, 30, 100), rng.uniform(0, 0.6, 100)
        ours, theirs = (np.column_stack([rng.binomial(lengths, difficulty), lengths]) for _ in range(2))
        p_values.append(paired_comparison(metric, ours, theirs, seed, resamples=200)["p_value"])
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.09


def test_the_table_has_signs_and_each_metrics_decimals():
    found = {"score": 6.5, "baseline": 6.25, "difference": 0.25, "interval": [-0.001, 0.5], "p_value": 2e-5}
    assert comparison_table({"nist": found, "mwer": found}, "new", "old") == (
        ["", "new", "old", "difference", "95% interval", "p"],
        [
            ["NIST", "6.5000", "6.2500", "+0.2500", "[-0.0010, +0.5000]", "0.001"],
            ["mWER", "6.50", "6.25", "+0.25", "[+0.00, +0.50]", "0.001"],
        ],
    )

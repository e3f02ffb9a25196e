from dataclasses import replace

import numpy as np
import pytest

from cslm.errors import InputError
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.oracles import oracle
from rescoring.metrics.references import References, read_references
from rescoring.nbest.lists import REPLACED_PREFIX
from rescoring.nbest.reading import read_nbest, read_windows
from rescoring.nbest.writing import write_nbest
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.options import METHODS
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import Weights

DECODER = np.array([0.2, 0.1, -0.05, -0.3])
BLEU, WER = metric_named("bleu"), metric_named("wer")


class Decoded:
    """A list as Moses writes it, with the truth that its file does not show."""

    def __init__(self, path, seed=0, sentences=30, size=20, spread=2.0, unprinted=0.0, sparse=False):
        rng = np.random.default_rng(seed)
        self.path, rows = path, sentences * size
        references = rng.integers(0, 20, (sentences, 8))
        is_wrong = rng.random((rows, 8)) < 0.3
        words = np.where(is_wrong, 99, np.repeat(references, size, axis=0))
        self.errors = is_wrong.sum(axis=1)
        self.unknown = np.repeat(rng.integers(0, 3, sentences), size) + (rng.random(rows) < 0.15)
        features = rng.normal(-10, spread, (rows, 4))
        features[:, 0] -= self.errors
        totals = features @ DECODER - 100 * self.unknown + rng.normal(0, unprinted, rows)
        lines = [
            "{} ||| {} ||| LM0= {:g} TM0= {:g} {:g} w= {:g} {} ||| {:g}\n".format(
                row // size,
                " ".join(map(str, words[row])),
                *features[row],
                f"my_errors= {self.errors[row]} id_{row}= 1" if sparse else "",
                totals[row],
            )
            for row in range(rows)
        ]
        path.write_text("".join(lines))
        self.nbest = read_nbest(path)
        self.references = References.of([" ".join(map(str, row))] for row in references)

    def score(self, metric, scores):
        statistics = metric.statistics(self.nbest.texts, self.nbest.offsets, self.references)
        return metric.score(statistics[self.nbest.best(scores)].sum(axis=0))

    def fewest_unknown(self):
        return self.unknown[self.nbest.best(-self.unknown)].tolist()


@pytest.fixture
def decode(tmp_path):
    return lambda **settings: Decoded(tmp_path / "list", **settings)


@pytest.mark.parametrize("spread", [2, 60, 150])
def test_the_decoders_weights_are_recovered_despite_hidden_penalties(decode, spread):
    nbest = decode(spread=spread).nbest
    weights = first_pass_weights(nbest)
    assert np.concatenate(list(weights.dense.values())) == pytest.approx(DECODER, abs=1e-4)
    assert weights.total == 0
    assert weights.scores(nbest) == pytest.approx(nbest.totals, abs=2e-3)


def test_a_count_of_unknown_words_is_not_mistaken_for_the_penalty(decode):
    decoded = decode()
    weights = first_pass_weights(decoded.nbest.with_features({"OOV0": decoded.unknown}))
    assert weights.dense["OOV0"] == pytest.approx([0], abs=1e-3)
    assert weights.hidden_penalty.scores(decoded.nbest).tolist() == (-100 * decoded.unknown).tolist()


@pytest.mark.parametrize(("unprinted", "has_penalty"), [(0.5, True), (200, False)])
def test_a_total_that_the_features_do_not_explain_is_a_feature(decode, unprinted, has_penalty):
    nbest = decode(unprinted=unprinted).nbest
    weights = first_pass_weights(nbest)
    assert weights.scores(nbest).tolist() == nbest.totals.tolist()
    assert (weights.hidden_penalty is not None) == has_penalty


def test_large_totals_are_not_read_as_penalties(decode):
    nbest = decode().nbest
    nbest = replace(nbest, totals=nbest.features @ (1e4 * DECODER))
    assert first_pass_weights(nbest).scores(nbest) == pytest.approx(nbest.totals)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", [BLEU, WER], ids=["bleu", "wer"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"unprinted": 1}, {"unprinted": 200}, {"spread": 500}, {"size": 1}, {"sentences": 1, "size": 3}],
    ids=str,
)
def test_weights_as_saved_never_lose_to_the_first_pass(decode, tmp_path, metric, settings):
    sign = 1 if metric.higher_is_better else -1
    for seed, init in enumerate([None, None, Weights({"LM0": (-1.0,)})]):
        decoded = decode(seed=seed, **settings)
        Tuner(metric, WeightSearch(restarts=0)).weights(decoded.nbest, decoded.references, init).save(
            tmp_path / "weights"
        )
        scores = read_weights(tmp_path / "weights").scores(decoded.nbest)
        assert sign * decoded.score(metric, scores) >= sign * decoded.score(metric, decoded.nbest.totals)


def test_a_total_that_ranks_best_by_its_last_digit_is_kept(decode):
    decoded = decode()
    nbest = replace(decoded.nbest, features=decoded.nbest.features.round(-1) // 10)
    nbest = replace(nbest, totals=nbest.features @ DECODER - 1e-5 * decoded.errors)
    weights = Tuner(WER, WeightSearch(restarts=2)).weights(nbest, decoded.references)
    assert decoded.score(WER, weights.scores(nbest)) <= decoded.score(WER, nbest.totals)


@pytest.mark.parametrize("unprinted", [0, 1])
def test_a_telling_feature_is_used_and_the_penalty_stays_in_force(decode, unprinted):
    dev, test = decode(unprinted=unprinted), decode(seed=1, unprinted=unprinted)
    rescored = dev.nbest.with_features({"CSLM0": -dev.errors})
    weights = Tuner(WER, WeightSearch(restarts=2)).weights(
        rescored, dev.references, first_pass_weights(dev.nbest)
    )
    assert dev.score(WER, weights.scores(rescored)) == dev.score(WER, -dev.errors - 100 * dev.unknown)

    rows = test.nbest.best(weights.scores(test.nbest.with_features({"CSLM0": -test.errors})))
    assert test.unknown[rows].tolist() == test.fewest_unknown()


@pytest.mark.parametrize("gives_init", [False, True])
@pytest.mark.parametrize("unprinted", [0, 1])
def test_a_replaced_score_does_not_return_through_the_total(decode, gives_init, unprinted):
    decoded = decode(unprinted=unprinted)
    original = decoded.nbest
    useless = np.random.default_rng(0).normal(-10, 2, len(original))
    nbest = original.with_features({"LM0": useless, f"{REPLACED_PREFIX}LM0": 0 * useless})
    init = first_pass_weights(original) if gives_init else None
    weights = Tuner(BLEU, WeightSearch(restarts=2)).weights(nbest, decoded.references, init)

    without_old_score = replace(nbest, totals=nbest.totals - DECODER[0] * original.features[:, 0])
    assert weights.scores(nbest).tolist() == weights.scores(without_old_score).tolist()
    assert decoded.unknown[nbest.best(weights.scores(nbest))].tolist() == decoded.fewest_unknown()


def test_a_list_stays_marked_as_replaced_in_its_file(decode, tmp_path):
    decoded = decode(unprinted=1)
    old_weights = first_pass_weights(decoded.nbest)
    zeros = np.zeros(len(decoded.nbest))
    with (tmp_path / "replaced").open("wb") as file:
        write_nbest(decoded.nbest.with_features({"LM0": zeros, f"{REPLACED_PREFIX}LM0": zeros}), file)
    nbest = read_nbest(tmp_path / "replaced")

    # Only the total still knows the errors, so a weight on it would pay.
    assert old_weights.total == 1
    assert Tuner(WER, WeightSearch(restarts=2)).weights(nbest, decoded.references, old_weights).total == 0
    with pytest.raises(InputError, match=f"the list has {REPLACED_PREFIX}LM0, for which there are no"):
        old_weights.scores(nbest)


def test_tuning_from_a_moses_ini_takes_in_new_features_and_stays_within_the_oracle(decode, tmp_path):
    decoded = decode()
    (tmp_path / "moses.ini").write_text("[weight]\nw= -0.3\nTM0= 0.1 -0.05\nLM0= 0.2\n")
    nbest = decoded.nbest.with_features({"CSLM0": -decoded.errors})
    weights = Tuner(WER, WeightSearch(restarts=0)).weights(
        nbest, decoded.references, read_weights(tmp_path / "moses.ini")
    )
    statistics = WER.statistics(nbest.texts, nbest.offsets, decoded.references)
    least = WER.score(statistics[oracle(WER, statistics, nbest.offsets)].sum(axis=0))
    assert weights.dense["CSLM0"][0] > 0
    assert least <= decoded.score(WER, weights.scores(nbest)) < decoded.score(WER, nbest.totals)


def test_common_sparse_features_are_tuned_and_rare_ones_are_not(decode):
    decoded = decode(sparse=True)
    weights = Tuner(WER, WeightSearch(restarts=2)).weights(decoded.nbest, decoded.references)
    assert list(weights.sparse) == ["my_errors"]
    best = decoded.score(WER, -decoded.errors - 100 * decoded.unknown)
    assert decoded.score(WER, weights.scores(decoded.nbest)) == best


def test_scores_are_the_same_in_any_window(decode):
    decoded = decode(unprinted=1, sparse=True)
    weights = Tuner(BLEU, WeightSearch(restarts=1)).weights(decoded.nbest, decoded.references)
    windows = [weights.scores(window) for window in read_windows(decoded.path, 5000)]
    assert len(windows) > 5
    assert np.concatenate(windows).tolist() == weights.scores(decoded.nbest).tolist()


def test_a_list_without_features_keeps_its_first_pass(tmp_path):
    (tmp_path / "list").write_text("0 ||| a ||| ||| -2\n0 ||| b ||| ||| -1\n")
    nbest = read_nbest(tmp_path / "list")
    assert nbest.best(
        Tuner(WER, WeightSearch()).weights(nbest, References.of([["b"]])).scores(nbest)
    ).tolist() == [1]


def test_a_start_for_other_features_is_refused(decode):
    decoded = decode()
    with pytest.raises(InputError, match="weights for LM9, which the list lacks"):
        Tuner(BLEU, WeightSearch()).weights(decoded.nbest, decoded.references, Weights({"LM9": (1.0,)}))


@pytest.mark.parametrize("method", METHODS)
def test_constant_features_are_named_and_keep_their_share_of_the_start(decode, method):
    decoded = decode()
    sentences = np.repeat(np.arange(30.0), 20)
    decoded.nbest.features[:, 2] = 1.5
    nbest = decoded.nbest.with_features({"Source0": sentences, "CSLM0": -decoded.errors})
    init = Weights({"LM0": (1.0,), "Source0": (-2.0,)})
    weights = Tuner(WER, WeightSearch(method=method, restarts=1)).weights(nbest, decoded.references, init)
    assert weights.frozen == ("TM0[1]", "Source0")
    assert weights.dense["CSLM0"][0] > weights.dense["TM0"][1] == 0 > weights.dense["Source0"][0]


def test_weights_that_rerank_worse_than_the_search_promised_are_not_kept(decode, monkeypatch):
    decoded = decode()
    warnings = []
    monkeypatch.setattr("rescoring.tuning.tuner._log.warning", lambda *words: warnings.append(words))
    honest = WeightSearch.run

    def reversed_ranking(search, *arguments):
        found = honest(search, *arguments)
        return found._replace(weights=-found.weights)

    monkeypatch.setattr(WeightSearch, "run", reversed_ranking)
    weights = Tuner(WER, WeightSearch(restarts=0)).weights(decoded.nbest, decoded.references)
    assert decoded.score(WER, weights.scores(decoded.nbest)) == decoded.score(WER, decoded.nbest.totals)
    assert len(warnings) == 1


def test_a_moses_ini_reproduces_the_totals_of_its_list(shared_data):
    nbest = read_nbest(shared_data / "formats" / "nbest" / "moses-unknown-and-empty.nbest")
    weights = read_weights(shared_data / "moses-tanaka" / "moses.ini")
    assert weights.scores(nbest) == pytest.approx(nbest.totals, abs=1e-3)


def test_the_weights_recovered_from_a_real_list_are_those_of_its_moses_ini(shared_data):
    folder = shared_data / "moses-tanaka"
    recovered = first_pass_weights(next(read_windows(folder / "dev.1000best.xz", 1 << 23)))
    expected = read_weights(folder / "moses.ini").dense
    assert recovered.dense == {name: pytest.approx(weights, abs=1e-4) for name, weights in expected.items()}


def test_tuning_gains_on_a_real_old_list(shared_data):
    folder = shared_data / "formats" / "nbest"
    nbest = read_nbest(folder / "moses-old-labels.nbest.gz")
    references = read_references(folder / "moses-old-labels.ref", nbest.ids)
    statistics = BLEU.statistics(nbest.texts, nbest.offsets, references)
    tuned = Tuner(BLEU, WeightSearch(restarts=2)).weights(nbest, references).scores(nbest)
    before, after = (
        BLEU.score(statistics[nbest.best(scores)].sum(axis=0)) for scores in (nbest.totals, tuned)
    )
    assert after > before + 0.5

import math
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cslm
from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import estimate_backoff
from cslm.errors import InputError
from cslm.text.sentences import Text
from tests.cslm import samples
from tests.cslm.backoff.twins import DATA


@pytest.fixture
def parts(tiny_model, tmp_path):
    """Of three orders and three vocabularies."""
    for name, order in (("w", 2), ("v", 5)):
        write_arpa(
            estimate_backoff(Text.of(samples.sentences(order, 300, prefix=name)), order),
            tmp_path / f"{name}.arpa",
        )
    return [
        tmp_path / "w.arpa",
        tmp_path / "v.arpa",
        shutil.copytree(tiny_model("fast", 40), tmp_path / "net"),
    ]


@pytest.fixture
def dev(tmp_path):
    return samples.write(tmp_path / "dev", samples.sentences(8, 60) + samples.sentences(9, 20, prefix="v"))


def test_the_stored_mixture_is_the_weighted_sum_over_the_union(parts, dev, tmp_path):
    weights = cslm.mix(parts, dev, tmp_path / "mixed").figures["weights"]
    models = [samples.load(path) for path in parts]
    shutil.rmtree(parts[2])
    mixed = samples.load(tmp_path / "mixed")
    for beginning in "", "w1 w8 w17", "v1 w2 strange":
        found, answers = mixed.next_words(beginning), [model.next_words(beginning) for model in models]
        assert found.keys() == set().union(*answers)
        assert sum(map(math.exp, found.values())) == pytest.approx(1, abs=1e-5)
        expected = np.zeros(len(found))
        for weight, answer in zip(weights, answers, strict=True):
            share = math.exp(answer.pop("<unk>")) / (len(found) - len(answer))
            expected += weight * np.array(
                [math.exp(answer[word]) if word in answer else share for word in found]
            )
        assert_allclose(np.exp(list(found.values())), expected, rtol=1e-4)


def test_no_other_weights_do_better_on_dev(parts, dev, tmp_path):
    def perplexity(model):
        return model.perplexity(Text.read(dev)).mixture.without_unknown

    fitted = cslm.mix(parts, dev, tmp_path / "mixed")
    for shift in np.eye(3) * 0.05:
        other = cslm.mix(
            parts, None, tmp_path / "other", weights=(fitted.figures["weights"] + shift).tolist()
        )
        assert perplexity(fitted) < perplexity(other)


def test_a_mixture_mixes_again_and_keeps_its_units(parts, dev, tmp_path):
    first = cslm.mix(parts[:2], dev, tmp_path / "first", lowercase=True)
    again = cslm.mix([tmp_path / "first", tmp_path / "first"], dev, tmp_path / "again")
    assert_allclose(again.score(["W1 V2"]), first.score(["w1 v2"]))
    with pytest.raises(cslm.InputError, match="was trained with lowercase=true"):
        cslm.mix([tmp_path / "first", parts[2]], dev, tmp_path / "third")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "give one of the two"),
        ({"weights": [1, 1]}, "each of the 3 models"),
        ({"weights": [1, 0, 1]}, "above 0"),
    ],
)
def test_mistakes(parts, tmp_path, keys, cause):
    with pytest.raises(cslm.InputError, match=cause):
        cslm.mix(parts, None, tmp_path / "mixed", **keys)
    assert not (tmp_path / "mixed").exists()


def test_a_function_cannot_be_mixed(parts, tmp_path):
    for models in len, [parts[0], len]:
        with pytest.raises(cslm.InputError, match="needs a model of words"):
            cslm.mix(models, None, tmp_path / "mixed", weights=[1, 1])
    assert not (tmp_path / "mixed").exists()


@pytest.mark.parametrize(("keys", "error"), [({"copy": True}, 0), ({"bits": 16}, 1e-2)])
def test_an_arpa_file_becomes_a_folder_that_does_not_need_it(other_arpa, tmp_path, keys, error):
    arpa, lines = shutil.copy(other_arpa, tmp_path / "lm.arpa"), [*samples.hypotheses(20), "strange"]
    expected = cslm.load(arpa).score(lines)
    mixed = cslm.mix(arpa, weights=[1], out=tmp_path / "model", **keys)
    arpa.unlink()
    found = cslm.load(tmp_path / "model").score(lines)
    assert_allclose(found, expected, rtol=0, atol=error)
    assert (found == mixed.score(lines)).all() and (found != expected).any() == bool(error)


def test_a_kenlm_binary_cannot_be_copied(tmp_path):
    pytest.importorskip("kenlm")
    with pytest.raises(InputError, match="cannot be stored"):
        cslm.mix(DATA / "phrases.trie", weights=[1], copy=True, out=tmp_path / "model")
    assert not (tmp_path / "model").exists()

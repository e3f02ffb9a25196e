import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rescoring.metrics.catalogue import all_metrics
from rescoring.tuning.options import METHODS

TUNE = "tune refs=refs out=weights restarts=2"


def write_lists(path, features, *, size=6, seed=0):
    """Twenty sentences and their references. `features` turns errors and noise into a line's features."""
    rng = np.random.default_rng(0)
    references = [["".join(rng.choice(list("aeioubdklmnrst"), 5)) for _ in range(8)] for _ in range(20)]
    rng = np.random.default_rng(seed)
    with Path(path).open("w") as file:
        for sentence in np.repeat(range(20), size):
            is_wrong, noise = rng.random(8) < 0.25, round(rng.normal(), 3)
            text = " ".join(np.where(is_wrong, "x", references[sentence]))
            print(sentence, text, features(is_wrong.sum(), noise), noise, sep=" ||| ", file=file)
    Path("refs").write_text("".join(f"{' '.join(words)}\n" for words in references))


def telling(errors, noise):
    return f"LM0= {noise} CSLM0= {-errors}"


@pytest.mark.parametrize("metric", all_metrics(), ids=lambda metric: metric.name)
def test_each_metric_can_be_the_target_and_evaluate_agrees(cslm, metric):
    write_lists("list", telling)
    figures = cslm.figures(f"{TUNE} nbest=list metric={metric.name}")
    cslm("rerank nbest=list weights=weights out=best")
    assert cslm.figures("evaluate hyp=best refs=refs ids=false")[metric.name] == pytest.approx(
        figures["tuned"]
    )
    assert (figures["tuned"] - figures["first_pass"]) * (1 if metric.higher_is_better else -1) > 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("features", "size"),
    [
        pytest.param(
            lambda errors, noise: f"LM0= {noise} {noise} CSLM0= {errors} {errors}", 6, id="identical"
        ),
        pytest.param(lambda errors, noise: f"LM0= {noise * 1e6} CSLM0= {errors / 1e6}", 6, id="scaled"),
        pytest.param(lambda errors, noise: f"LM0= {noise} CSLM0= {noise * 997 % 1}", 6, id="useless"),
        pytest.param(telling, 1, id="one hypothesis"),
    ],
)
def test_awkward_lists_tune_to_finite_weights_no_worse_than_the_start(cslm, method, features, size):
    write_lists("list", features, size=size)
    figures = cslm.figures(f"{TUNE} nbest=list method={method}")
    assert np.isfinite(np.concatenate(list(figures["weights"].values()))).all()
    assert figures["tuned"] >= figures["first_pass"]


def test_constant_features_are_named(cslm):
    write_lists("list", lambda errors, noise: f"LM0= {noise} TM0= {errors} 3 OOV0= 0")
    assert (
        "TM0[1], OOV0, WordPenalty0: constant within every list"
        in cslm(f"{TUNE} nbest=list report=report").err
    )
    assert json.loads(Path("report").read_text())["frozen"] == ["TM0[1]", "OOV0", "WordPenalty0"]


def test_pooled_lists_offer_more_than_either_alone(cslm):
    write_lists("a", telling)
    write_lists("b", telling, seed=1)
    a, b, twice, both = (
        cslm.figures(f"{TUNE} metric=wer nbest={lists}")["tuned"] for lists in ("a", "b", "[b,b]", "[a,b]")
    )
    assert both < min(a, b) and twice == b


def test_tuning_goes_on_from_earlier_weights_and_never_loses_to_them(cslm):
    write_lists("list", lambda errors, noise: f"LM0= {noise} CSLM0= {errors + noise * 997 % 5} {noise**2}")
    earlier = cslm.figures(f"{TUNE} nbest=list stabilize=false")["tuned"]
    for method in METHODS:
        assert cslm.figures(f"{TUNE} nbest=list init=weights method={method}")["tuned"] >= earlier


def test_punctuation_can_be_ignored(cslm):
    Path("list").write_text("0 ||| a b , . ||| LM0= 1 ||| 1\n0 ||| a c ||| LM0= 0 ||| 0\n")
    Path("refs").write_text("a b\n")
    assert cslm.figures(f"{TUNE} nbest=list metric=wer ignore_punctuation=false")["tuned"] == 50
    assert cslm.figures(f"{TUNE} nbest=list metric=wer ignore_punctuation=true")["tuned"] == 0


def test_mistakes_are_named(cslm):
    write_lists("list", telling)
    write_lists("other", lambda _, noise: f"LM0= {noise}")
    assert "one of mert, simplex, gradient" in cslm.refusal(f"{TUNE} nbest=list method=pro")
    assert "other: has the features LM0(1) WordPenalty0(1), but" in cslm.refusal(f"{TUNE} nbest=[other,list]")
    for lines in (19, 21):
        Path("refs").write_text("a\n" * lines)
        assert f"has {lines} lines, but there are 20" in cslm.refusal(f"{TUNE} nbest=list")


def test_only_the_simplex_imports_scipys_optimisers():
    program = "import sys, rescoring.jobs.tune; assert 'scipy.optimize' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_references_of_other_sentences_are_refused(cslm):
    tune = "tune nbest=dev.nbest restarts=0 out=weights.json"
    assert "check_references=false" in cslm.refusal(f"{tune} refs=test.txt")
    assert "check_references" not in cslm(f"{tune} refs=dev.txt").err


@pytest.mark.parametrize("method", METHODS)
def test_restarts_are_named_if_the_method_has_none(cslm, method):
    write_lists("lists", telling)
    said = cslm(f"{TUNE} nbest=lists method={method}").err
    assert said.count("ignoring restarts=") == (method == "gradient")
    assert "ignoring" not in cslm("tune refs=refs out=weights nbest=lists method=gradient").err


def test_one_sentence_is_counted_in_the_singular(cslm):
    Path("one").write_text("0 ||| a ||| LM0= -1 ||| -1\n")
    assert "best: 1 sentence, 0 changed" in cslm("rerank nbest=one out=best").err
    assert "new: 1 hypothesis, with" in cslm("rescore nbest=one features=rank out=new").err

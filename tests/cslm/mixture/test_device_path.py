"""The GPU's path, on CPU tensors."""

import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.overrides import TorchFunctionMode

from cslm.backoff.table import BackoffTable
from cslm.errors import InputError
from cslm.runtime.compute import Compute
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from tests.cslm import samples
from tests.cslm.backoff.twins import DATA
from tests.cslm.mixture import device_checks
from tests.cslm.twin import Twin

LINES = samples.hypotheses(700)
FEW = [*samples.hypotheses(30), "w2 other new0 w3 other0 new"]


class Calls(TorchFunctionMode):
    """Counts torch's functions by name, and refuses what works on CPU tensors alone."""

    WAITING = ("cpu", "tolist", "item", "__int__", "__bool__", "nonzero", "unique", "unique_consecutive")

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        assert function.__name__ != "__array__", "numpy cannot read a tensor on a GPU"
        self.counts[function.__name__] += 1
        return function(*args, **kwargs or {})

    @property
    def waits(self):
        return {name: self.counts[name] for name in self.WAITING if self.counts[name]}


@pytest.mark.parametrize(("order", "ids"), [(1, 9), (2, 9), (4, 9), (4, 100_000), (9, 2**31 - 1)])
def test_grouping(order, ids):
    device_checks.check_grouping("cpu", order, ids)


@pytest.mark.parametrize("order", range(1, 6))
@pytest.mark.parametrize("seed", range(3))
def test_the_table_follows_the_back_off_rule(order, seed, tmp_path):
    device_checks.check_table("cpu", order, seed, tmp_path)


@pytest.mark.parametrize("kind", samples.KINDS)
def test_every_kind_of_model_equals_the_twin(model_of, twin_of, kind, monkeypatch):
    on_host, model = samples.load(model_of(kind)).perplexity(FEW), device_checks.load(model_of(kind))
    monkeypatch.delattr(NGrams, "of_text")
    monkeypatch.delattr(BackoffTable, "log_probs")
    # A tensor that is made without naming its device lands on this one, and then fails to combine.
    with torch.device("meta"), Calls():
        for lines in FEW, [""], ["strange"]:
            device_checks.assert_equals_twin(model, twin_of(kind), lines)
        report = model.perplexity(FEW)
    assert report[:3] == on_host[:3] and model.score([]).shape == (0,)
    found, expected = ([each.mixture, *each.members.values()] for each in (report, on_host))
    assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("kind", ["fast", "arpa shortlist"])
def test_the_mixture_still_answers_the_host(model_of, kind):
    mixture = device_checks.load(model_of(kind)).mixture
    ngrams, _ = NGrams.of_text(Text.of(FEW).encoded(mixture.vocabulary), mixture.order)
    expected = samples.load(model_of(kind)).mixture.log_probs(ngrams)
    assert_allclose(mixture.log_probs(ngrams), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["phrases.arpa", "phrases.probing"])
def test_a_lone_back_off_model(name):
    if not name.endswith(".arpa"):
        pytest.importorskip("kenlm")
    lines = [*(DATA / "phrases.txt").read_text("utf-8").splitlines(), "", "strange room the"]
    assert_allclose(
        device_checks.load(DATA / name).score(lines), samples.load(DATA / name).score(lines), atol=1e-5
    )


def test_a_kenlm_binary_answers_on_the_host_beside_networks(small_corpus, tmp_path):
    pytest.importorskip("kenlm")
    model = samples.train(small_corpus, tmp_path / "model", backoff=DATA / "phrases.trie")
    lines = [*FEW, "is the room w1 near w2"]
    assert_allclose(
        device_checks.load(tmp_path / "model").score(lines), model.score(lines), rtol=0, atol=1e-4
    )


@pytest.mark.parametrize("preset", ["paper", "default"])
def test_batches_follow_free_memory_and_scores_do_not(model_of, twin_of, preset, monkeypatch):
    expected, counts = twin_of(preset).score(LINES), []
    for free in 1 << 30, 1 << 19:
        monkeypatch.setattr(Compute, "batch_bytes", lambda _, free=free: free)
        model = device_checks.load(model_of(preset))
        with Calls() as calls:
            assert_allclose(model.score(LINES), expected, rtol=0, atol=1e-3)
        counts.append(calls.counts)
    roomy, tight = counts
    assert roomy["segment_reduce"] == 1 < tight["segment_reduce"]
    assert roomy["embedding_bag"] and not tight["embedding_bag"]  # both kinds of first layer were checked


def test_free_memory_includes_what_torch_has_cached(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (3000, 9000))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _: 1500)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda _: 500)
    assert Compute(torch.device("cuda", 0), 1).batch_bytes() == 1000


@pytest.mark.parametrize("load", [samples.load, device_checks.load], ids=["host", "device"])
@pytest.mark.parametrize("kind", [*samples.PRESETS, "shortlist"])
def test_bf16_is_close_but_not_float32(model_of, twin_of, kind, load):
    model = load(model_of(kind), precision="bf16")
    device_checks.assert_equals_twin(model, twin_of(kind), FEW, device_checks.BF16_TOLERANCE)
    assert np.abs(model.score(FEW) - load(model_of(kind)).score(FEW)).max() > 1e-5


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 1e-3), ("bf16", device_checks.BF16_TOLERANCE)]
)
@pytest.mark.parametrize("shift", [-120, -60, 120])
def test_extreme_logits(model_of, tmp_path, shift, precision, tolerance):
    folder = shutil.copytree(model_of("default"), tmp_path / "model")
    samples.make_extreme(folder, 1, shift)
    device_checks.assert_equals_twin(
        device_checks.load(folder, precision=precision), Twin(folder), FEW[:20], tolerance
    )


def test_an_unknown_precision_is_refused():
    with pytest.raises(InputError, match=r"precision=fp16: .* float32, bf16"):
        samples.load(DATA / "phrases.arpa", precision="fp16")

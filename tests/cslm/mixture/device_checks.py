"""Checks of the GPU's path, for a real device or the stand-in."""

from itertools import product

import numpy as np
import torch
from numpy.testing import assert_allclose, assert_array_equal

from cslm.backoff import BackoffTable
from cslm.backoff.arpa import read_arpa
from cslm.backoff.device_table import DeviceTable
from cslm.neural.softmax import LOG2_E, Softmax
from cslm.runtime.compute import Compute
from cslm.scorers.loading import load_on
from cslm.text.device_ngrams import DeviceNGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, START
from tests.cslm.backoff import twins

# Contexts, words, features: every kind of tile, with sizes that fill none evenly and one that does.
SOFTMAX_SIZES = [(1, 1, 1), (130, 70, 12), (128, 128, 128), (33, 301, 200), (5, 200, 300)]
BF16_TOLERANCE = 0.12  # nats: one rounding to bf16, 2^-9, for each of the 60 words of the longest sentence


def load(path, device="cuda", **options):
    return load_on(path, Compute.choose(device, 1, **options))


def assert_equals_twin(model, twin, lines, tolerance=1e-3):
    assert_allclose(model.score(lines), twin.score(lines), rtol=0, atol=tolerance)
    scores = model.score_text(Text.of(lines), by_member=True)
    assert_allclose(scores.log_probs, twin.member_scores(lines), rtol=0, atol=tolerance)
    assert scores.unknown_words.tolist() == [sum(map(twin.is_unknown, line.split())) for line in lines]


def rows_of(ngrams):
    return torch.column_stack([ngrams.contexts[ngrams.rows], ngrams.words]).cpu().numpy()


def check_grouping(device, order, ids):
    rng = np.random.default_rng(order)
    words = [0, 3, ids // 2, ids - 1]
    sentences = [[], *(rng.choice(words, length).tolist() for length in rng.integers(12, size=200)), []]
    marked = [[START] * (order - 1) + sentence + [END] for sentence in sentences]
    expected = [tuple(line[i : i + order]) for line in marked for i in range(len(line) - order + 1)]

    tokens = np.array([word for sentence in sentences for word in sentence], np.int32)
    text = Text(range(ids), tokens, np.cumsum([0, *map(len, sentences)]))
    ngrams, places = DeviceNGrams.of_text(text, order, torch.device(device))
    assert_array_equal(rows_of(ngrams)[places.cpu().numpy()], expected)
    assert len(ngrams) == len(set(expected))
    assert len(ngrams.contexts) == len({ngram[:-1] for ngram in expected})
    assert (ngrams.rows.diff() >= 0).all()

    parts = [ngrams.part(slice(start, start + 7)) for start in range(0, len(ngrams), 7)]
    assert_array_equal(np.vstack([rows_of(part) for part in parts]), rows_of(ngrams))
    for lower in range(1, order + 1):
        shorter, places = ngrams.shortened(lower, ids)
        assert_array_equal(rows_of(shorter)[places.cpu().numpy()], rows_of(ngrams)[:, -lower:])
        assert len(shorter) == len({ngram[-lower:] for ngram in expected})


def check_table(device, order, seed, folder):
    """Every possible n-gram, in a model pruned with no regard for lower orders."""
    entries = twins.random_entries(seed, order)
    (folder / "model").write_text(twins.arpa_text(entries, order), "utf-8")
    table = read_arpa(folder / "model")
    rows, size = twins.every_row(table, order), len(table.vocabulary)
    expected = np.array([twins.backed_off(entries, ngram) for ngram in twins.spelled(table, rows)])

    placed = DeviceTable(table, torch.device(device))
    ngrams, places = DeviceNGrams.of_rows(torch.tensor(rows, device=device).long(), size)
    assert_allclose(placed.log_probs(ngrams)[places].cpu().numpy(), expected, atol=1e-5)
    words = np.arange(size) % 2 == 0
    masses = placed.log_mass(words)(ngrams)[places].exp().cpu().numpy()[::size]
    assert_allclose(masses, np.exp(expected).reshape(-1, size)[:, words].sum(1), rtol=1e-5)

    table.save(folder / "coded.table", bits=16)
    coded = DeviceTable(BackoffTable.open(folder / "coded.table", table.vocabulary), torch.device(device))
    assert_allclose(coded.log_probs(ngrams)[places].cpu().numpy(), expected, atol=1e-3)


def check_kernel(device, capability=None):
    from cslm.neural.fused import FusedNormalisers

    random = torch.Generator().manual_seed(0)
    for sizes, dtype, shift in product(SOFTMAX_SIZES, [torch.float32, torch.bfloat16], [0, -120, 120]):
        contexts, words, features = sizes
        hidden = torch.randn(2, contexts, features, generator=random)
        weight = torch.randn(2, words, features, generator=random) * 3 / features**0.5
        bias = torch.randn(2, words, generator=random) + shift
        fused = FusedNormalisers(Softmax(weight.to(device), bias.to(device)), dtype, capability)
        found = fused(hidden.to(device)).cpu()
        # Only the inputs may be rounded. The tolerance is too tight for TF32, or for sums in bf16.
        products = hidden.to(dtype).double() @ (weight * LOG2_E).to(dtype).double().mT / LOG2_E
        assert_allclose(
            found, (products + bias[:, None]).logsumexp(2), rtol=0, atol=1e-4, err_msg=f"{sizes} {dtype}"
        )

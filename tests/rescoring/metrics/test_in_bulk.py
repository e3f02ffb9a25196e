"""The shortcuts for many sentences, each beside its slow twin."""

import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from cslm.arrays.strings import Strings
from cslm.text.files.named_lines import possible_ids, surely_repeat
from rescoring.metrics import information, oracles, outputs, significance, words
from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.evaluation import scores_by_metric
from rescoring.metrics.references import References
from tests.rescoring.metrics.corpora import (
    AWKWARD,
    noisy_copies,
    outputs_of,
    random_corpus,
    sentence_statistics,
    statistics_of,
)

every_metric = pytest.mark.parametrize("metric", all_metrics(), ids=lambda metric: metric.name)


def ngrams(units, length):
    return Counter(tuple(units[start : start + length]) for start in range(len(units) - length + 1))


@every_metric
def test_statistics_do_not_depend_on_the_blocks(metric, monkeypatch):
    corpus = random_corpus(0, AWKWARD, sentences=40)
    whole, _ = statistics_of(metric, *corpus)
    monkeypatch.setattr(words, "_BLOCK", 50)
    monkeypatch.setattr(information, "_LEAST_AT_ONCE", 1)
    assert np.array_equal(statistics_of(metric, *corpus)[0], whole)


def test_error_counts_in_blocks_are_those_of_the_whole_alignment(monkeypatch):
    texts, first, second = noisy_copies(0, 200, 0.3, 0.1, 0.1)
    wer = metric_named("wer", Conventions(alternations=True))
    texts, references = (
        Strings.of(texts),
        References.of(zip([f"(uh) {text}" for text in first], second, strict=True)),
    )
    monkeypatch.setattr(words, "_BLOCK", 100)
    counts = wer.error_counts(texts, references)
    assert counts == wer.align(texts, references).counts()
    errors, length = wer.statistics(texts, np.arange(201), references).sum(axis=0)
    assert (counts["substitutions"] + counts["deletions"] + counts["insertions"], counts["length"]) == (
        errors,
        length,
    )


def test_shared_beginnings_and_endings_match_as_if_they_were_counted():
    rng = random.Random(0)

    def letters():
        return "".join(rng.choices("ab", [5, 1], k=rng.randrange(14)))

    ends = [(letters(), letters()) for _ in range(500)]
    texts, references = ([head + letters()[:3] + tail for head, tail in ends] for _ in range(2))
    wanted = [
        [(ngrams(text, length) & ngrams(reference, length)).total() for length in range(1, 7)]
        for text, reference in zip(texts, references, strict=True)
    ]
    assert sentence_statistics(metric_named("chrf"), texts, references)[:, -6:].tolist() == wanted


def test_one_text_is_split_anew_for_other_conventions():
    texts, references, offsets = (
        Strings.of(["The do@@ or <sil>"]),
        References.of([["the door"]]),
        np.arange(2),
    )
    keys = [{}, {"ignore_case": True}, {"join_subwords": True}, {"join_subwords": True, "ignore_noise": True}]
    metrics = [metric_named("wer", Conventions(**each)) for each in keys]
    assert [metric.statistics(texts, offsets, references)[0, 0] for metric in metrics * 2] == [4, 3, 2, 1] * 2


@pytest.mark.parametrize("sentences", [1, 3, 256, 2501])
def test_resampled_sums_are_those_of_the_drawn_rows(sentences):
    rng = np.random.default_rng(0)
    tables = [rng.integers(256, size=(sentences, 3), dtype=np.uint8), rng.random((sentences, 2))]
    draws = np.random.default_rng(5).integers(sentences, size=(103, sentences))
    for table, found in zip(tables, significance.resampled(tables, 5, 103), strict=True):
        assert found.total == pytest.approx(table.sum(axis=0), rel=1e-12)
        assert found.sums == pytest.approx(table[draws].sum(axis=1), rel=1e-12)


def test_evaluating_at_once_equals_evaluating_each_metric(monkeypatch):
    ours, theirs, wanted = noisy_copies(1, 120, 0.3, 0.35, 0)
    ours[90] = " ".join(wanted)  # a later block has counts that need a wider type
    monkeypatch.setattr(words, "_BLOCK", 300)
    figures = scores_by_metric(
        Strings.of(ours), References.of(zip(wanted)), baseline=Strings.of(theirs), seed=3
    )
    for metric in all_metrics():
        rows, others = (sentence_statistics(metric, texts, wanted) for texts in (ours, theirs))
        assert figures["intervals"][metric.name] == pytest.approx(
            significance.confidence_interval(metric, rows, 3)
        )
        for key, value in significance.paired_comparison(metric, rows, others, 3).items():
            assert figures["significance"][metric.name][key] == pytest.approx(value)


def oracle_slowly(metric, statistics, offsets):
    rows, before = offsets[:-1].copy(), None
    while not np.array_equal(rows, before):
        before = rows.copy()
        for sentence, (start, end) in enumerate(pairwise(offsets)):
            others = statistics[rows].sum(axis=0) - statistics[rows[sentence]]
            objectives = metric.objectives(others + statistics[start:end])
            if objectives.max() > objectives[rows[sentence] - start] + 1e-9:
                rows[sentence] = start + objectives.argmax()
    return rows


@pytest.mark.parametrize("window", [1, 30, 2048])
@pytest.mark.parametrize("name", ["bleu", "chrf", "nist", "wer"])
def test_the_oracle_chooses_as_sentences_do_in_turn(name, window, monkeypatch):
    monkeypatch.setattr(oracles, "_WINDOW", window)
    metric = metric_named(name)
    lists = statistics_of(metric, *random_corpus(1, list("abcd"), sentences=80))
    assert np.array_equal(oracles.oracle(metric, *lists), oracle_slowly(metric, *lists))


def test_references_by_column_are_those_by_sentence():
    rng = random.Random(0)
    for width in 1, 3:
        columns = [rng.choices(["", " ", "\u3000", "a b", "é "], k=50) for _ in range(width)]
        wanted = References.of(zip(*columns, strict=True)).by_sentence()
        assert References.of_columns(list(map(Strings.of, columns))).by_sentence() == wanted


@pytest.mark.parametrize("pattern", ["utt{:03} {}", "{:04} {}", "{1} (utt{0})", "utt{}\t{}"])
def test_files_with_the_same_ids_are_joined_as_any_others(pattern, tmp_path, monkeypatch):
    rng, paths = random.Random(0), [tmp_path / name for name in ("hyp", "baseline", "ref1", "ref2")]
    for path, texts in zip(paths, noisy_copies(0, 30, 0.9, 0.5, 0.9, 0), strict=True):
        lines = [pattern.format(*row) + "\n" for row in enumerate(texts)]
        path.write_text("".join(rng.sample(lines, len(lines))))

    def joined():
        hypotheses, references = outputs_of(paths[:2], paths[2:])
        return list(map(list, hypotheses)), references.by_sentence()

    with monkeypatch.context() as patch:
        patch.delattr(outputs, "_joined_by_id")
        fast = joined()
    monkeypatch.setattr(outputs, "rows_of_the_same_ids", lambda files: None)
    assert fast == joined()


@pytest.mark.parametrize(
    ("lines", "repeat"),
    [
        (["the owl", "", "the rain"], True),
        (["the owl (1)", "", "", "the rain (2)"], False),
        (["a b", "b a"], False),
    ],
)
def test_first_lines_show_only_ids_that_do_repeat(lines, repeat):
    ids = possible_ids(Strings.of(lines))
    assert surely_repeat(Strings.of(lines)) == repeat == (len(set(ids)) < len(ids))

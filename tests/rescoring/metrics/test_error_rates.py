import re
import shutil
import subprocess
from collections import Counter

import jiwer
import numpy as np
import pytest

from cslm.arrays.strings import Strings
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from tests.rescoring.metrics.corpora import (
    PLAIN,
    corpus_score,
    noisy_copies,
    pairs_of,
    random_corpus,
    sentence_statistics,
    statistics_of,
)


def edits(output):
    return output.substitutions + output.deletions + output.insertions


def word_edits(reference, text):
    return edits(jiwer.process_words(reference, text))


def character_edits(reference, text):
    return edits(jiwer.process_characters(reference, text))


def unordered_errors(reference, text):
    wanted, given = Counter(reference.split()), Counter(text.split())
    return max((wanted - given).total(), (given - wanted).total())


@pytest.mark.parametrize("longest", [3, 9, 70, 200])
@pytest.mark.parametrize(("name", "distance"), [("wer", word_edits), ("cer", character_edits)])
def test_wer_and_cer_equal_jiwer_against_the_closest_reference(name, distance, longest):
    lists, references = random_corpus(longest, [*PLAIN, "a\u00a0b"], sentences=20, longest=longest)
    metric = metric_named(name)
    statistics, _ = statistics_of(metric, lists, references)
    pairs = pairs_of(lists, references)
    texts = [text for text, _ in pairs]
    closest = [min(refs, key=lambda ref: distance(ref, text)) for text, refs in pairs]
    assert statistics[:, 0].tolist() == list(map(distance, closest, texts))
    assert metric.score(statistics.sum(axis=0)) == pytest.approx(100 * getattr(jiwer, name)(closest, texts))


@pytest.mark.parametrize("length", [1, 63, 64, 65, 128, 129])
def test_edits_are_exact_where_a_machine_word_ends(length):
    rng = np.random.default_rng(length)
    reference = " ".join(rng.choice(["a", "b"], length))
    texts = [reference, *(" ".join(rng.choice(["a", "b"], size)) for size in range(length + 70))]
    statistics, _ = statistics_of(metric_named("wer"), [texts], [[reference]])
    assert statistics[:, 0].tolist() == [word_edits(reference, text) for text in texts]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("name", "distance"), [("mwer", word_edits), ("mper", unordered_errors)])
def test_mwer_and_mper_are_the_fewest_errors_over_the_mean_length(name, distance, seed):
    lists, references = random_corpus(seed, PLAIN)
    statistics, _ = statistics_of(metric_named(name), lists, references)
    assert statistics.tolist() == [
        [min(distance(ref, text) for ref in refs), np.mean([len(ref.split()) for ref in refs])]
        for text, refs in pairs_of(lists, references)
    ]


def test_cer_counts_one_space_between_words_and_does_not_tokenise():
    assert corpus_score(metric_named("cer", Conventions(tokenize="13a")), [" a,b \t c "], ["a,b c"]) == 0
    assert corpus_score(metric_named("cer", Conventions(tokenize="13a")), ["a, b"], ["a,b"]) == pytest.approx(
        100 / 3
    )


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sclite, from Debian's package sctk")
def test_wer_equals_sclite_within_its_edit_costs(tmp_path):
    texts, references = noisy_copies(0, 300, 0.4, 0)
    # Five substitutions cost sclite 20, so it prefers three deletions and three insertions, at 18.
    texts, references = [*texts, "a b u v w"], [*references, "x y z a b"]
    for name, lines in (("hyp", texts), ("ref", references)):
        (tmp_path / name).write_text("".join(f"{line} (s_{row:04})\n" for row, line in enumerate(lines)))
    command = "sctk sclite -r ref trn -h hyp trn -i spu_id -s -o pralign stdout"
    report = subprocess.check_output(command.split(), cwd=tmp_path, text=True)
    found = re.findall(r"Scores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)", report)
    correct, substituted, deleted, inserted = np.array(found, int).T
    theirs = substituted + deleted + inserted

    ours, lengths = sentence_statistics(metric_named("wer"), texts, references).T
    assert (lengths == correct + substituted + deleted).all()
    assert (ours <= theirs).all() and (4 * substituted + 3 * (deleted + inserted) <= 4 * ours).all()
    assert (ours[-1], theirs[-1]) == (5, 6)
    assert (ours == theirs).mean() > 0.98


@pytest.mark.parametrize("block", [9, 1 << 16])
@pytest.mark.parametrize(("name", "count"), [("wer", word_edits), ("cer", character_edits)])
def test_expected_errors_equal_jiwers_weighted_sums(monkeypatch, block, name, count):
    monkeypatch.setattr("rescoring.metrics.words._BLOCK", block)
    rng, sizes = np.random.default_rng(0), [3, 1, 6, 2]
    lists = [
        [" ".join(rng.choice(["a", "b", "cd"], rng.integers(1, 6))) for _ in range(size)] for size in sizes
    ]
    shares = [rng.dirichlet(np.ones(size)) for size in sizes]
    expected = [
        np.dot([count(reference, text) for reference in texts], own)
        for texts, own in zip(lists, shares, strict=True)
        for text in texts
    ]
    texts, offsets = Strings.of(text for own in lists for text in own), np.cumsum([0, *sizes])
    assert metric_named(name).expected_errors(texts, offsets, np.concatenate(shares)) == pytest.approx(
        expected
    )

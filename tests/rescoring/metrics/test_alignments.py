"""Substitutions, deletions and insertions against sclite, and against a slow twin."""

import random
import re
import shutil
import subprocess
from functools import cache
from itertools import groupby

import numpy as np
import pytest

from cslm.arrays.strings import Strings
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import EXACT, Conventions
from rescoring.metrics.references import References
from tests.rescoring.metrics.corpora import noisy_copies, sentence_statistics

KINDS = "substitutions", "deletions", "insertions"


def aligned(texts, *streams, metric="wer", conventions=EXACT):
    references = References.of(zip(*streams, strict=True))
    return metric_named(metric, conventions).align(Strings.of(texts), references)


def kinds(alignment):
    return tuple(alignment.counts()[kind] for kind in KINDS)


def slow_kinds(text, reference):
    written, said = text.split(), reference.split()

    @cache
    def best(row, column):  # errors, substitutions, deletions and insertions
        if not row or not column:
            return row + column, 0, row, column
        wrong = int(said[row - 1] != written[column - 1])
        steps = [
            (best(row - 1, column - 1), (wrong, wrong, 0, 0)),
            (best(row - 1, column), (1, 0, 1, 0)),
            (best(row, column - 1), (1, 0, 0, 1)),
        ]
        return min(tuple(map(sum, zip(*step, strict=True))) for step in steps)

    for row in range(len(said)):  # so that the recursion stays shallow
        best(row, len(written))
    return best(len(said), len(written))[1:]


def test_the_fewest_errors_are_counted_with_the_fewest_substitutions():
    texts, references = noisy_copies(0, 200, 0.5, 0)
    for text, reference in [*zip(texts, references, strict=True), ("", "a b"), ("a b", ""), ("", "")]:
        assert kinds(aligned([text], [reference])) == slow_kinds(text, reference)
    assert kinds(aligned(["b c"], ["a b"])) == (0, 1, 1)


@pytest.mark.parametrize("length", [255, 256, 257, 520])
def test_a_long_recording_is_aligned_in_blocks_to_the_same_counts(length):
    rng = random.Random(length)
    reference, text = (" ".join(rng.choices("abcd", k=count)) for count in (length, 70))
    assert kinds(aligned([text], [reference])) == slow_kinds(text, reference)


@pytest.mark.parametrize("metric", ["wer", "cer"])
@pytest.mark.parametrize("has_markup", [False, True])
def test_the_counts_add_up_to_the_metric_with_several_references_and_markup(metric, has_markup):
    texts, *streams = noisy_copies(1, 60, 0.3, 0, 0.3)
    if has_markup:
        streams = [
            [text.replace("a", "(a)").replace("b", "{ b / c d }") for text in each] for each in streams
        ]
    conventions = Conventions(alternations=has_markup)
    statistics = sentence_statistics(metric_named(metric, conventions), texts, *streams)
    alignment = aligned(texts, *streams, metric=metric, conventions=conventions)
    counts = alignment.counts()
    assert [sum(kinds(alignment)), counts["length"]] == statistics.sum(axis=0).tolist()
    assert counts["wrong_sentences"] == np.count_nonzero(statistics[:, 0])
    assert len(alignment.errors()) == sum(kinds(alignment))


def errors_in(path, sentence):
    """Those in a path of sclite's SGML, such as C,"a","a":S,"b","c":I,,"d"."""
    steps = re.findall(r'([CSDI]),(?:"(\w+)")?,(?:"(\w+)")?', path)
    for is_correct, run in groupby(steps, lambda step: step[0] == "C"):
        if not is_correct:
            _, said, written = zip(*run, strict=True)
            confusion = " ".join(filter(None, said)), " ".join(filter(None, written))
            for word, other in zip(said, written, strict=True):
                yield sentence, word or other, not word, confusion


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sclite, from Debian's package sctk")
def test_the_wrong_words_are_sclites_wherever_it_finds_the_fewest(tmp_path):
    texts, references = noisy_copies(2, 500, 0.4, 0)
    for name, lines in (("hyp", texts), ("ref", references)):
        (tmp_path / name).write_text("".join(f"{line} (s_{row:04})\n" for row, line in enumerate(lines)))
    command = "sctk sclite -r ref trn -h hyp trn -i spu_id -s -o sgml stdout"
    report = subprocess.check_output(command.split(), cwd=tmp_path, text=True)
    paths = re.findall(r"<PATH.*\n(.*)\n", report)
    errors, compared = aligned(texts, references).errors(), 0
    for sentence, path in enumerate(paths):
        theirs = list(errors_in(path, sentence))
        ours = [error for error in errors if error.sentence == sentence]
        assert len(ours) <= len(theirs)
        if len(ours) == len(theirs):
            assert sorted(ours) == sorted(theirs), (texts[sentence], references[sentence])
            compared += 1
    assert compared > 490

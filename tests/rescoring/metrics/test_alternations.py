import random
import re
import shutil
import subprocess

import numpy as np
import pytest

from cslm.errors import InputError
from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.conventions import Conventions
from tests.rescoring.metrics.corpora import corpus_score, sentence_statistics, statistics_of

MARKED = Conventions(alternations=True)
WER = metric_named("wer", MARKED)


@pytest.mark.parametrize(
    ("reference", "text", "errors", "length"),
    [
        ("i { want to / wanna } go", "i wanna go", 0, 3),
        ("i {want to/wanna} go", "i want to go", 0, 4),
        ("i { want to / wanna } go", "i want go", 1, 4),
        ("so { um / @ } yes", "so yes", 0, 2),
        ("so { um / @ } yes", "so oh yes", 1, 2),
        ("so (um) yes", "so yes", 0, 3),
        ("so (um) yes", "so oh yes", 1, 3),
        ("{ a / { b / c d } e } and/or", "c d e and/or", 0, 4),
        ("{ a / @ }", "", 0, 0),
        (" ".join(["{ a / b }"] * 60), "a b " * 30, 0, 60),
    ],
)
def test_the_closest_choice_counts(reference, text, errors, length):
    assert sentence_statistics(WER, [text], [reference]).tolist() == [[errors, length]]


def test_each_hypothesis_of_a_list_has_its_own_choices():
    lists = [["a b", "a c", "a d", "a b"], ["x", "y"], ["f"]]
    statistics, _ = statistics_of(WER, lists, [["a { b / c }"], ["x"], ["{ e / g }", "f"]])
    assert statistics[:, 0].tolist() == [0, 0, 1, 0, 0, 1, 0]


@pytest.mark.parametrize("metric", all_metrics(MARKED), ids=lambda metric: metric.name)
def test_no_metric_takes_the_markup_for_words(metric):
    texts = ["i wanna go home now"]
    plain = corpus_score(metric_named(metric.name), texts, texts)
    assert corpus_score(metric, texts, ["i { want to / wanna } go (uh) home now"]) == plain


@pytest.mark.parametrize("reference", ["a { b / c", "a { b / c } }"])
def test_braces_that_do_not_pair_up_are_refused(reference):
    with pytest.raises(InputError, match="alternations=false"):
        corpus_score(WER, ["a"], [reference])


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sclite, from Debian's package sctk")
def test_errors_and_lengths_are_sclites(tmp_path):
    rng = random.Random(0)

    def words(least, most):
        return " ".join(rng.choices("abcdefghij", k=rng.randint(least, most)))

    references, texts = [], []
    for _ in range(400):
        slots = [[words(1, 2), words(0, 2)][: rng.choice([1, 1, 2])] for _ in range(5)]
        marked = [f"{{ {slot[0]} / {slot[1] or '@'} }}" if slot[1:] else slot[0] for slot in slots]
        references.append(" ".join([*marked[:2], "(um)", *marked[2:]]))
        said = [words(0, 2) if rng.random() < 0.15 else rng.choice(slot) for slot in slots]
        texts.append(" ".join([*said[:2], rng.choice(["um", ""]), *said[2:]]))
    for name, lines in (("hyp", texts), ("ref", references)):
        (tmp_path / name).write_text("".join(f"{line} (s_{row:04})\n" for row, line in enumerate(lines)))
    command = "sctk sclite -r ref trn -h hyp trn -i spu_id -D -o pralign stdout"
    report = subprocess.check_output(command.split(), cwd=tmp_path, text=True)
    found = re.findall(r"Scores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)", report)
    correct, substituted, deleted, inserted = np.array(found, int).T

    errors, lengths = sentence_statistics(WER, texts, references).T
    theirs = substituted + deleted + inserted
    assert (errors <= theirs).all() and (errors == theirs).mean() > 0.97
    assert (lengths == correct + substituted + deleted).mean() > 0.97

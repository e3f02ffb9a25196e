import itertools
import random
import subprocess
import sys

import jiwer
import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from cslm.errors import InputError
from cslm.strings import Strings
from rescoring.metrics import References, evaluate, metric_named, oracle
from rescoring.nbest.moses import read_nbest

PLAIN = ["a", "a", "b", "b", "c", "A", "É", "é", "<s>", "</s>", "<unk>"]
AWKWARD = [*PLAIN, "a,b", "1.5", "c.", "&amp;", "a\u00a0b", "\u3000", "a\tb", "中文", "ΟΣ"]


def random_corpus(seed, words, sentences=6, most_hypotheses=8):
    """Each sentence's hypotheses, and its one to three references."""
    rng = random.Random(seed)

    def text(least):
        return " ".join(rng.choices(words, k=rng.randint(least, 9)))

    shared = text(0)  # the same string in several lists has other statistics in each
    lists = [[shared, *(text(0) for _ in range(rng.randrange(most_hypotheses)))] for _ in range(sentences)]
    return lists, [[f"a {text(0)}" for _ in range(rng.randint(1, 3))] for _ in lists]


def statistics_of(metric, lists, references):
    offsets = np.cumsum([0, *map(len, lists)])
    return metric.statistics(Strings.of(itertools.chain(*lists)), offsets, References.of(references)), offsets


@pytest.mark.parametrize("tokenize", ["none", "13a", "intl", "zh", "char"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_bleu_equals_sacrebleu(tokenize, lowercase):
    metric = metric_named("bleu", tokenize, lowercase)
    theirs = BLEU(tokenize=tokenize, lowercase=lowercase)
    for seed in range(8):
        lists, references = random_corpus(seed, AWKWARD if seed % 2 else PLAIN)
        lists = [texts + texts[:2] for texts in lists]
        statistics, offsets = statistics_of(metric, lists, references)
        pairs = [(text, refs) for texts, refs in zip(lists, references, strict=True) for text in texts]
        for row, (text, refs) in zip(statistics, pairs, strict=True):
            expected = theirs.corpus_score([text], [[ref] for ref in refs])
            assert row.tolist() == [expected.sys_len, expected.ref_len, *expected.counts, *expected.totals]
            assert metric.score(row) == pytest.approx(expected.score, abs=1e-9)

        chosen = [texts[len(texts) // 2] for texts in lists]
        rows = (offsets[:-1] + offsets[1:]) // 2
        expected = theirs.corpus_score(chosen, list(itertools.zip_longest(*references))).score
        assert metric.score(statistics[rows].sum(axis=0)) == pytest.approx(expected, abs=1e-9)
        assert (
            evaluate(Strings.of(chosen), References.of(references), tokenize, lowercase)["bleu"] == expected
        )


@pytest.mark.parametrize("seed", range(10))
def test_wer_equals_jiwer_against_the_closest_reference(seed):
    def edits(reference, text):
        output = jiwer.process_words(reference, text)
        return output.substitutions + output.deletions + output.insertions

    lists, references = random_corpus(seed, [*PLAIN, "a\u00a0b"])
    metric = metric_named("wer")
    statistics, _ = statistics_of(metric, lists, references)
    texts = list(itertools.chain(*lists))
    closest = [
        min(refs, key=lambda ref: edits(ref, text))
        for group, refs in zip(lists, references, strict=True)
        for text in group
    ]
    assert statistics[:, 0].tolist() == list(map(edits, closest, texts))
    assert metric.score(statistics.sum(axis=0)) == pytest.approx(100 * jiwer.wer(closest, texts))


def test_wer_of_silence_is_its_insertions_as_in_jiwer():
    result = evaluate(Strings.of(["a b"]), References.of([[""]]))
    assert result["wer"] == 100 * jiwer.wer("", "a b")


def test_evaluate_records_its_settings():
    result = evaluate(
        Strings.of(["The red door opens."]), References.of([["the red door opens ."]]), "13a", True
    )
    assert (result["bleu"], result["wer"]) == (pytest.approx(100), 0)
    assert result["signature"].startswith("nrefs:1|case:lc|eff:no|tok:13a|smooth:exp")


def test_evaluate_stops_where_sacrebleu_would_truncate():
    with pytest.raises(InputError, match="references for 1 sentences, but hypotheses for 2"):
        evaluate(Strings.of(["a", "b"]), References.of([["a"]]))


def test_unknown_names_list_the_known_ones():
    with pytest.raises(InputError, match=r"'ter'.*bleu, wer"):
        metric_named("ter")
    with pytest.raises(InputError, match=r"'moses'.*13a"):
        metric_named("bleu", "moses")


@pytest.mark.parametrize("seed", range(5))
def test_the_wer_oracle_is_the_best_of_all_combinations(seed):
    lists, references = random_corpus(seed, PLAIN, sentences=4, most_hypotheses=5)
    metric = metric_named("wer")
    statistics, offsets = statistics_of(metric, lists, [refs[:1] for refs in references])
    combinations = np.array(list(itertools.product(*map(range, offsets[:-1], offsets[1:]))))
    best = metric.scores(statistics[combinations].sum(axis=1)).min()
    assert metric.score(statistics[oracle(metric, statistics, offsets)].sum(axis=0)) == best


@pytest.mark.parametrize("seed", range(5))
def test_no_single_change_betters_the_bleu_oracle(seed):
    metric = metric_named("bleu")
    statistics, offsets = statistics_of(metric, *random_corpus(seed, PLAIN))
    rows = oracle(metric, statistics, offsets)
    assert ((offsets[:-1] <= rows) & (rows < offsets[1:])).all()
    summed = statistics[rows].sum(axis=0)
    changed = summed - statistics[np.repeat(rows, np.diff(offsets))] + statistics
    assert metric.scores(changed).max() == pytest.approx(metric.score(summed))


def test_bleu_of_a_real_list_equals_sacrebleu(shared_data):
    folder = shared_data / "formats" / "nbest"
    nbest = read_nbest(folder / "moses-old-labels.nbest.gz")
    lines = list(Strings.read(folder / "moses-old-labels.ref"))
    metric = metric_named("bleu", ignore_case=True)
    statistics = metric.statistics(nbest.texts, nbest.offsets, References.of(zip(lines)))
    rows = oracle(metric, statistics, nbest.offsets)
    expected = BLEU(tokenize="none", lowercase=True).corpus_score(list(nbest.texts.take(rows)), [lines])
    assert metric.score(statistics[rows].sum(axis=0)) == pytest.approx(expected.score, abs=1e-9)


def test_tuning_does_not_pay_for_heavy_imports():
    code = (
        "import sys, rescoring.tuning, rescoring.nbest.moses, rescoring.metrics as metrics;"
        "metrics.metric_named('bleu'); print({'torch', 'hydra', 'sacrebleu'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

import itertools
import subprocess
import sys
from collections import Counter
from functools import reduce
from operator import or_

import jiwer
import numpy as np
import pytest
from sacrebleu.metrics import BLEU, CHRF

from cslm.arrays.strings import Strings
from cslm.errors import InputError
from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.evaluation import scores_by_metric
from rescoring.metrics.oracles import oracle
from rescoring.metrics.references import References
from rescoring.nbest.reading import read_nbest
from tests.rescoring.metrics.corpora import (
    AWKWARD,
    PLAIN,
    corpus_score,
    noisy_copies,
    pairs_of,
    random_corpus,
    statistics_of,
)


@pytest.mark.parametrize("tokenize", ["none", "13a", "intl", "zh", "char"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_bleu_equals_sacrebleu(tokenize, lowercase):
    metric = metric_named("bleu", Conventions(tokenize=tokenize, ignore_case=lowercase))
    theirs = BLEU(tokenize=tokenize, lowercase=lowercase)
    for seed in range(8):
        lists, references = random_corpus(seed, AWKWARD if seed % 2 else PLAIN)
        lists = [texts + texts[:2] for texts in lists]
        statistics, offsets = statistics_of(metric, lists, references)
        for row, (text, refs) in zip(statistics, pairs_of(lists, references), strict=True):
            expected = theirs.corpus_score([text], [[ref] for ref in refs])
            assert row.tolist() == [expected.sys_len, expected.ref_len, *expected.counts, *expected.totals]
            assert metric.score(row) == pytest.approx(expected.score, abs=1e-9)

        chosen = [texts[len(texts) // 2] for texts in lists]
        rows = (offsets[:-1] + offsets[1:]) // 2
        expected = theirs.corpus_score(chosen, list(itertools.zip_longest(*references))).score
        assert metric.score(statistics[rows].sum(axis=0)) == pytest.approx(expected, abs=1e-9)
    figures = scores_by_metric(
        Strings.of(chosen), References.of(references), Conventions(tokenize=tokenize, ignore_case=lowercase)
    )
    assert (figures["bleu"], figures["signature"]) == (pytest.approx(expected), str(theirs.get_signature()))


@pytest.mark.parametrize("tokenize", ["none", "13a"])
@pytest.mark.parametrize("lowercase", [False, True])
def test_chrf_equals_sacrebleu_which_does_not_tokenise_for_it(tokenize, lowercase):
    metric, theirs = (
        metric_named("chrf", Conventions(tokenize=tokenize, ignore_case=lowercase)),
        CHRF(lowercase=lowercase),
    )
    for seed in range(12):
        lists, references = random_corpus(seed, AWKWARD if seed % 2 else PLAIN, longest=2 + seed)
        statistics, _ = statistics_of(metric, lists, references)
        pairs = pairs_of(lists, references)
        assert metric.scores(statistics) == pytest.approx(
            [theirs.sentence_score(*pair).score for pair in pairs]
        )
        texts, their_references = zip(*pairs, strict=True)
        expected = theirs.corpus_score(texts, list(itertools.zip_longest(*their_references))).score
        assert metric.score(statistics.sum(axis=0)) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("seed", "error_rates", "expected"),
    [
        (0, (0.2, 0), 6.47664165331606),
        (1, (0.9, 0), 2.42479635654217),
        (2, (0.3, 0.1, 0.2, 0.3, 0.1), 7.29544926693444),
        (3, (0, 0.8, 0.6), 5.049085444665),
    ],
)
def test_nist_equals_what_mteval_v13a_gave(seed, error_rates, expected):
    texts = noisy_copies(seed, 40, *error_rates)
    assert corpus_score(metric_named("nist"), *texts) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("seed", range(5))
def test_nist_of_a_list_with_absent_references_equals_its_slow_twin(seed):
    def ngrams(text, order):
        words = text.split()
        return Counter(tuple(words[start : start + order]) for start in range(len(words) - order + 1))

    lists, references = random_corpus(seed, ["a", "b", "0"])
    counts = sum((ngrams(text, n) for text in itertools.chain(*references) for n in range(1, 6)), Counter())
    counts[()] = sum(len(text.split()) for text in itertools.chain(*references))
    statistics, _ = statistics_of(metric_named("nist"), lists, references)
    for row, (text, refs) in zip(statistics, pairs_of(lists, references), strict=True):
        information, totals = [], []
        for order in range(1, 6):
            matched = ngrams(text, order) & reduce(or_, (ngrams(ref, order) for ref in refs))
            information.append(sum(np.log2(counts[gram[:-1]] / counts[gram]) for gram in matched.elements()))
            totals.append(ngrams(text, order).total())
        assert row == pytest.approx([np.mean([len(ref.split()) for ref in refs]), *information, *totals])


@pytest.mark.parametrize("tokenize", ["none", "13a", "intl"])
def test_ignoring_case_and_punctuation_equals_removing_them_first(tokenize):
    raw = [
        "« Well », don't GO… there now, she said!",
        "well ; dont go - here now she said .",
        "你好，世界。 ?",
    ]
    for ours, plain in zip(
        all_metrics(Conventions(tokenize=tokenize, ignore_case=True, ignore_punctuation=True)),
        all_metrics(),
        strict=True,
    ):
        split = str if plain.name in ("chrf", "cer") else BLEU(tokenize=tokenize).tokenizer
        clean = [" ".join(jiwer.RemovePunctuation()(split(text.lower())).split()) for text in raw]
        assert corpus_score(ours, raw, raw[1:] + raw[:1]) == corpus_score(plain, clean, clean[1:] + clean[:1])


def test_escaped_punctuation_is_punctuation():
    metric = metric_named("wer", Conventions(ignore_punctuation=True))
    assert corpus_score(metric, ["&quot; it &apos;s &#91; so &#93;"], ["it 's so"]) == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "metric", all_metrics(Conventions(ignore_punctuation=True)), ids=lambda metric: metric.name
)
def test_texts_without_words_have_finite_scores(metric):
    worst = 0 if metric.higher_is_better else 100
    assert corpus_score(metric, ["", "?"], ["a b", "c"]) == worst
    assert corpus_score(metric, ["a"], ["."]) == worst
    assert corpus_score(metric, [""], [""]) == 0


@pytest.mark.parametrize("metric", all_metrics(), ids=lambda metric: metric.name)
def test_every_oracle_finds_the_references(metric):
    noisy, references = noisy_copies(0, 10, 0.9, 0)
    statistics, offsets = statistics_of(metric, list(zip(noisy, references, strict=True)), zip(references))
    assert (oracle(metric, statistics, offsets) == offsets[:-1] + 1).all()


def test_wer_of_silence_is_its_insertions_as_in_jiwer():
    result = scores_by_metric(Strings.of(["a b"]), References.of([[""]]))
    assert result["wer"] == 100 * jiwer.wer("", "a b")


def test_evaluate_records_its_settings():
    result = scores_by_metric(
        Strings.of(["The red door opens."]),
        References.of([["the red door opens ."]]),
        Conventions(tokenize="13a", ignore_case=True),
    )
    assert (result["bleu"], result["wer"]) == (pytest.approx(100), 0)
    assert result["signature"].startswith("nrefs:1|case:lc|eff:no|tok:13a|smooth:exp")


def test_evaluate_stops_where_sacrebleu_would_truncate():
    with pytest.raises(InputError, match="references for 1 sentence, but hypotheses for 2"):
        scores_by_metric(Strings.of(["a", "b"]), References.of([["a"]]))


def test_unknown_names_list_the_known_ones():
    with pytest.raises(InputError, match=r"metric=ter.*bleu, nist"):
        metric_named("ter")
    with pytest.raises(InputError, match=r"tokenize=moses.*13a"):
        metric_named("bleu", Conventions(tokenize="moses"))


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
    metric = metric_named("bleu", Conventions(ignore_case=True))
    statistics = metric.statistics(nbest.texts, nbest.offsets, References.of(zip(lines)))
    rows = oracle(metric, statistics, nbest.offsets)
    expected = BLEU(tokenize="none", lowercase=True).corpus_score(list(nbest.texts.take(rows)), [lines])
    assert metric.score(statistics[rows].sum(axis=0)) == pytest.approx(expected.score, abs=1e-9)


def test_tuning_does_not_pay_for_heavy_imports():
    code = (
        "import sys, rescoring.jobs.tune, rescoring.metrics.catalogue as metrics;"
        "metrics.metric_named('bleu'); print({'torch', 'hydra', 'sacrebleu'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

import math
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cslm
from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import estimate_backoff
from cslm.errors import InputError
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from tests.cslm import samples
from tests.cslm.backoff.twins import DATA, LN_10
from tests.cslm.twin import Twin

LINES = samples.hypotheses(700)
FEW = [*samples.hypotheses(30), "w2 other new0 w3 other0 new"]


def assert_close(found, expected):
    assert_allclose(found, expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("kind", samples.KINDS)
def test_the_mixture_and_its_members_equal_the_twin(model_of, twin_of, kind):
    model, twin = samples.load(model_of(kind)), twin_of(kind)
    assert_close(model.score(FEW), twin.score(FEW))
    scores = model.score_text(Text.of(FEW), by_member=True)
    assert_close(scores.log_probs, twin.member_scores(FEW))
    assert scores.unknown_words.tolist() == [sum(map(twin.is_unknown, line.split())) for line in FEW]


@pytest.mark.parametrize("preset", samples.PRESETS)
def test_scores_do_not_depend_on_memory_threads_or_order(model_of, twin_of, preset):
    expected = twin_of(preset).score(LINES)
    for seed, (memory, threads) in enumerate([(1024, 1), (1, 1), (1024, 3)]):
        model = samples.load(model_of(preset), memory=memory, threads=threads)
        order = np.random.default_rng(seed).permutation(len(LINES))
        assert_close(model.score([LINES[i] for i in order]), expected[order])

    # Words recur among all these contexts, which folds the first layer; within one line they do not.
    contexts = NGrams.of_text(Text.of(LINES), model.mixture.order)[0].contexts
    assert len(contexts) > max(2500, 3 * len(np.unique(contexts))) and len(model.mixture.vocabulary) > 1000
    assert_close([model.score([line])[0] for line in LINES[-20:]], expected[-20:])


@pytest.mark.parametrize("preset", ["paper", "default"])
@pytest.mark.parametrize(
    ("scale", "shift"),
    [(1, 120), (1, -120), (1, -95), (100, 0), (100, -100)],
)
def test_extreme_logits(model_of, tmp_path, preset, scale, shift):
    folder = shutil.copytree(model_of(preset), tmp_path / "model")
    samples.make_extreme(folder, scale, shift)
    model, twin, lines = samples.load(folder), Twin(folder), FEW[:20]
    assert_close(model.score(lines), twin.score(lines))
    assert_close(model.score_text(Text.of(lines), by_member=True).log_probs, twin.member_scores(lines))


def test_a_member_beyond_float64_has_infinite_perplexity(model_of, tmp_path):
    folder = shutil.copytree(model_of("fast"), tmp_path / "model")
    samples.make_extreme(folder, 1e5, 0)
    report = samples.load(folder).perplexity(FEW)
    assert report.members["network1"].with_unknown == math.inf > report.mixture.with_unknown


def test_one_sentence_or_none(model_of):
    model = samples.load(model_of("fast"))
    assert_close(model.score("w1 w2"), model.score(["<s> w1\tw2 </s>"]))
    assert model.score([]).shape == (0,)
    with pytest.raises(InputError, match="at least one sentence"):
        model.perplexity([])


@pytest.mark.parametrize("kind", ["default", "arpa"])
def test_perplexity_with_and_without_unknown_words(model_of, twin_of, kind):
    twin, report = twin_of(kind), samples.load(model_of(kind)).perplexity(FEW)
    unknown = np.array([twin.is_unknown(word) for line in FEW for word in [*line.split(), "</s>"]])
    assert report[:3] == (len(FEW), len(unknown), unknown.sum())
    assert list(report.members) == list(twin.members)
    columns = np.vstack([np.column_stack([twin.log_probs(s), twin.member_log_probs(s)]) for s in FEW]).T
    expected = [np.exp([-column[~unknown].mean(), -column.mean()]) for column in columns]
    assert_allclose([report.mixture, *report.members.values()], expected, rtol=1e-5)


def with_literal_unknowns(lines):
    """As in a corpus whose rare words were replaced beforehand."""
    return [" ".join("<unk>" if int(word[1:]) % 4 == 3 else word for word in line.split()) for line in lines]


@pytest.mark.parametrize("source", ["plain", "text", "arpa", "both", "shortlist", "adapted"])
def test_an_unknown_word_gets_a_rare_words_probability(tmp_path, new_corpus, source):
    lines = samples.sentences(1, 400)
    marked = with_literal_unknowns(lines)
    write_arpa(estimate_backoff(Text.of(marked), 3), tmp_path / "marked.arpa")
    text = samples.write(tmp_path / "train", lines if source in ("plain", "arpa") else marked)
    corpus = samples.Corpus(text, samples.write(tmp_path / "dev", samples.sentences(2, 60)))
    recipe = samples.recipe(projections=[8], shortlist=samples.SHORTLIST if source == "shortlist" else None)
    backoff = tmp_path / "marked.arpa" if source in ("arpa", "both") else None
    model = samples.train(corpus, tmp_path / "model", recipe, backoff=backoff)
    if source == "adapted":
        model = samples.train(new_corpus, tmp_path / "adapted", init=tmp_path / "model")
    check_unknown_is_rare(model, marked)


@pytest.mark.parametrize("preset", samples.PRESETS)
def test_no_preset_gives_an_unknown_word_a_class(model_of, preset):
    check_unknown_is_rare(samples.load(model_of(preset)), samples.sentences(1, 1200))


def check_unknown_is_rare(model, training_lines):
    """Against words seen once, in nats: a class of them would be ahead by 4 or more."""
    words, counts = np.unique(" ".join(training_lines).split(), return_counts=True)
    beginnings = [" ".join(line.split()[:2]) for line in samples.sentences(7, 30)]

    def mean_log_probs(word):
        """The mixture's and each member's, of the word alone: a sentence's score adds what follows it."""
        text = Text.of(f"{beginning} {word}" for beginning in beginnings).encoded(model.mixture.vocabulary)
        ngrams, places = NGrams.of_text(text, model.mixture.order)
        rows = [model.mixture.log_probs(ngrams), *model.mixture.member_log_probs(ngrams)]
        return np.array(rows)[:, places[2::4]].mean(1)

    rare = np.array([mean_log_probs(word) for word in words[counts == 1][::8]])
    unknown = mean_log_probs("never-seen") + model.unknown_log_share
    assert np.all(unknown < rare.max(0) + 1)
    assert unknown[0] > np.median(rare[:, 0]) - 2
    assert_close(model.score("w0 never-seen w1"), model.score("w0 <unk> w1"))


def test_a_users_frequent_unknown_word_is_brought_down_to_its_rare_1_grams(small_corpus, tmp_path):
    unigrams = ["-0.5\t<unk>\t0", "-99\t<s>\t0", "-0.5\t</s>", *(f"-3\tw{n}" for n in range(300))]
    header = ["\\data\\", "ngram 1=303", "ngram 2=1", "\\1-grams:"]
    arpa = samples.write(tmp_path / "arpa", [*header, *unigrams, "\\2-grams:", "-4\t<unk> <unk>", "\\end\\"])
    model = samples.train(small_corpus, tmp_path / "model", backoff=arpa)
    # A rare word's 1-gram, then </s>.
    scores = model.score_text(Text.of(["strange"]), by_member=True).log_probs
    assert scores[0, 0] == pytest.approx((-3 - 0.5) * LN_10)


@pytest.mark.parametrize("name", ["phrases.arpa", "phrases.probing", "phrases.trie"])
def test_a_bare_back_off_model_equals_kenlm(name):
    reference = pytest.importorskip("kenlm").Model(str(DATA / name))
    lines = (DATA / "phrases.txt").read_text("utf-8").splitlines()
    lines += [*(" ".join(line.split()[::-1]) for line in lines), "", f"strange {lines[0]} <unk>"]
    model = cslm.load(DATA / name)
    assert_allclose(model.score(lines), [LN_10 * reference.score(line) for line in lines], atol=1e-4)
    expected = reference.perplexity(lines[-1])
    assert model.perplexity(lines[-1]).mixture.with_unknown == pytest.approx(expected, rel=1e-4)


def test_scoring_imports_only_what_it_uses(model_of):
    script = (
        "import sys, cslm; cslm.load(sys.argv[1]).score('a'); assert 'torch' not in sys.modules;"
        "cslm.load(sys.argv[2], threads=1).score('a'); assert 'pytorch_lightning' not in sys.modules"
    )
    command = [sys.executable, "-c", script, DATA / "phrases.arpa", model_of("fast")]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[3])

import csv
import json
import shutil
from contextlib import nullcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cslm.errors import InputError
from cslm.runtime.decisions import recorded_decisions
from cslm.training.ensemble import Training
from cslm.training.recipe import Recipe
from tests.cslm import samples
from tests.cslm.backoff.twins import DATA


def curves(folder):
    with (folder / "curves.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def stored(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "curves.csv"}


def no_training(*_):
    pytest.fail("training began")


@pytest.mark.parametrize("preset", samples.PRESETS)
def test_networks_learn_and_the_mixture_beats_its_members(model_of, sample_corpus, preset):
    report = samples.load(model_of(preset)).perplexity(sample_corpus.dev.read_text().splitlines())
    assert list(report.members) == ["backoff", "network1", "network2"]
    assert report.mixture.without_unknown < min(member.without_unknown for member in report.members.values())

    rows = curves(model_of(preset))
    assert list(rows[0]) == ["member", "epoch", "train_perplexity", "dev_perplexity", "seconds"]
    assert [(row["member"], row["epoch"]) for row in rows] == [(f"network{n}", e) for n in "12" for e in "01"]
    for before, after in rows[:2], rows[2:]:
        assert before["train_perplexity"] == "" and float(after["train_perplexity"]) > 1
        assert float(after["dev_perplexity"]) < float(before["dev_perplexity"])
        measured = report.members[after["member"]].without_unknown
        assert float(after["dev_perplexity"]) == pytest.approx(measured, rel=1e-4)


def test_early_stopping_keeps_the_best_weights(small_corpus, tmp_path):
    recipe = samples.recipe(projections=[16], epochs=30, patience=2, dropout=0.0, learning_rate=0.01)
    report = samples.train(small_corpus, tmp_path, recipe).perplexity(
        small_corpus.dev.read_text().splitlines()
    )
    dev = [float(row["dev_perplexity"]) for row in curves(tmp_path)]
    assert 0 < np.argmin(dev) == len(dev) - 3 < 28
    assert report.members["network1"].without_unknown == pytest.approx(min(dev), rel=1e-4)


def test_the_seed_decides_the_model_even_with_members_side_by_side(small_corpus, tmp_path):
    for name, seed, threads in ("first", 0, 1), ("again", 0, 2), ("other", 1, 1):
        samples.train(small_corpus, tmp_path / name, samples.recipe(), seed=seed, threads=threads)
    first, again, other = (stored(tmp_path / name) for name in ("first", "again", "other"))
    assert first == again
    assert first["network1.safetensors"] != other["network1.safetensors"]


def test_several_dev_files_are_concatenated(small_corpus, tmp_path):
    lines = small_corpus.dev.read_text().splitlines()
    parts = [samples.write(tmp_path / "a", lines[:10]), samples.write(tmp_path / "b", ["", *lines[10:]])]
    samples.train(small_corpus, tmp_path / "whole")
    samples.train(small_corpus._replace(dev=parts), tmp_path / "parts")
    assert stored(tmp_path / "whole") == stored(tmp_path / "parts")


def test_progress_rises_to_one_for_each_member(small_corpus, tmp_path):
    shares = {}
    samples.train(
        small_corpus,
        tmp_path,
        samples.recipe(),
        progress=lambda n, done, _: shares.setdefault(n, []).append(done),
    )
    assert shares.keys() == {"network1", "network2"}
    assert all(done == sorted(done) and done[0] < done[-1] == 1 for done in shares.values())


def test_resampling_weights_favour_their_corpus(tmp_path):
    texts = [samples.write(tmp_path / word, [f"go to {word}"] * 200) for word in ("paris", "rome")]
    for weights in [3, 0.3], [0.3, 3]:
        dev = texts[np.argmax(weights)]
        model = samples.train(
            samples.Corpus(texts, dev), tmp_path / "model", train_weights=weights, keep_references=True
        )
        network = model.mixture.members["network1"]
        context = network.vocabulary.ids(["<s>"] * network.order + ["go", "to"])[None, 1 - network.order :]
        shares = np.exp(samples.distribution(network, context))[0, network.vocabulary.ids(["paris", "rome"])]
        assert_allclose(shares / shares.sum(), np.array(weights) / sum(weights), atol=0.08)


@pytest.mark.parametrize("kind", ["paper", "fast", "arpa shortlist"])
def test_adaptation_helps_on_new_text(model_of, new_corpus, kind):
    before, after = samples.load(model_of(kind)), samples.load(model_of(f"adapted {kind}"))
    assert set(after.mixture.members) == {*before.mixture.members, "backoff2"}
    assert {"new", *before.mixture.vocabulary.words} <= set(after.mixture.vocabulary.words)
    # Without the new words, which any adapted model would win on.
    lines = [line for line in new_corpus.dev.read_text().splitlines() if "new" not in line]
    assert after.perplexity(lines).mixture.with_unknown < before.perplexity(lines).mixture.with_unknown
    rows = curves(model_of(f"adapted {kind}"))
    dev = [float(row["dev_perplexity"]) for row in rows if row["member"] == "network1"]
    assert min(dev[1:]) < dev[0]


def test_a_model_can_be_adapted_in_place_twice(model_of, new_corpus, small_corpus, tmp_path):
    folder = shutil.copytree(model_of("blocks"), tmp_path / "model")
    for corpus in new_corpus, small_corpus:
        model = samples.train(corpus, folder, init=folder)
    assert list(model.mixture.members) == ["backoff", "backoff2", "backoff3", "network1"]
    assert_allclose(samples.load(folder).score(["w1 new w2"]), model.score(["w1 new w2"]), atol=1e-5)


@pytest.mark.parametrize("preset", samples.PRESETS)
@pytest.mark.parametrize(("line", "shortlist"), [("a", None), ("<unk>", None), ("a b", 1), ("a b", 9999)])
def test_the_smallest_texts_train(tmp_path, preset, line, shortlist):
    corpus = samples.Corpus(samples.write(tmp_path / "train", [line]), samples.write(tmp_path / "dev", ["z"]))
    samples.train(corpus, tmp_path / "model", samples.recipe(preset, projections=[2], shortlist=shortlist))
    mixture = samples.load(tmp_path / "model").mixture
    assert_allclose(np.exp(samples.distribution(mixture, samples.contexts(mixture))).sum(1), 1, atol=1e-5)


def test_a_shard_spares_the_text_of_one_whose_lock_it_cannot_see(small_corpus, tmp_path, monkeypatch):
    def train(shard):
        return samples.train(small_corpus, tmp_path / "model", samples.recipe(), shards=2, shard=shard)

    def fit_after_the_other(training, work, shard, *arguments):
        if shard.index == 0:
            train(1)
        fit(training, work, shard, *arguments)

    fit = Training.fit
    monkeypatch.setattr(Training, "fit", fit_after_the_other)
    monkeypatch.setattr("cslm.disk.outputs.locked", lambda *_, **__: nullcontext(True))
    monkeypatch.setattr("cslm.disk.outputs._NEW_DRAFT_SECONDS", -1)
    assert list(train(0).member_weights) == ["backoff", "network1", "network2"]
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_wrong_out_is_refused_before_the_text_is_read(tmp_path):
    (tmp_path / "thesis.txt").touch()
    with pytest.raises(InputError, match="exists and holds other files"):
        samples.train(samples.Corpus("absent", "absent"), tmp_path)


def test_a_kenlm_binary_mixes_like_its_arpa_file(tmp_path):
    pytest.importorskip("kenlm")
    corpus = samples.Corpus(DATA / "phrases.txt", DATA / "phrases.txt")
    lines = [*corpus.dev.read_text("utf-8").splitlines(), "a strange one"]
    for name in "phrases.arpa", "phrases.probing":
        samples.train(corpus, tmp_path / name, backoff=DATA / name)
    assert_allclose(*(samples.load(folder).score(lines) for folder in tmp_path.iterdir()), atol=1e-3)


def test_a_short_list_is_refused_with_a_kenlm_binary_before_training(small_corpus, tmp_path):
    pytest.importorskip("kenlm")
    recipe, binary = samples.recipe(shortlist=5), DATA / "phrases.trie"
    with pytest.raises(InputError, match=r"KenLM binary cannot sum a short-list.*ARPA"):
        samples.train(small_corpus, tmp_path / "model", recipe, backoff=binary, progress=no_training)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("preset", "rate"), [("paper", 10.0), ("paper", 1e30), ("fast", 1e30)])
def test_divergence_is_an_error(small_corpus, tmp_path, preset, rate):
    with pytest.raises(InputError, match=r"learning_rate=.*diverged; lower the rate"):
        samples.train(small_corpus, tmp_path / "model", samples.recipe(preset, learning_rate=rate))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_weights": [1, 1]}, "train.weights"),
        ({"train_weights": [0]}, "train.weights"),
        ({"train_weights": [float("nan")]}, "train.weights"),
        ({"ensemble": "best"}, "no such choice; .*paper"),
        ({"seed": -1}, "seed=-1"),
        ({"threads": 0}, "threads=0"),
        ({"device": "gpu"}, "no such device"),
        ({"device": "cuda:99"}, "no such GPU"),
        ({"backoff": DATA / "phrases.txt"}, "neither an ARPA file"),
        ({"init": DATA / "phrases.arpa"}, "name a folder that `cslm train` wrote"),
        ({"init": DATA}, "has no model.json"),
    ],
)
def test_mistakes_are_refused_before_training(small_corpus, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        samples.train(small_corpus, tmp_path / "new/model", progress=no_training, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("part", ["train", "dev"])
def test_a_missing_text_is_refused(small_corpus, tmp_path, part):
    for paths, message in ([], "give at least one"), (tmp_path / "absent", "no such file"):
        with pytest.raises(InputError, match=message):
            samples.train(small_corpus._replace(**{part: paths}), tmp_path / "model")


def test_few_threads_all_give_one_model(small_corpus, tmp_path):
    recipe = samples.recipe(projections=[6, 8, 10], epochs=1)
    for threads in 1, 2, 4:
        samples.train(small_corpus, tmp_path / str(threads), recipe, threads=threads)
    manifests = [json.loads(path.read_text())["sha256"] for path in tmp_path.glob("*/model.json")]
    assert manifests == manifests[:1] * 3


def test_only_the_commonest_words_are_learnt_but_an_earlier_model_keeps_its_own(tmp_path):
    def train(name, lines, **options):
        text = samples.write(tmp_path / f"{name}.txt", lines)
        model = samples.train((text, text), tmp_path / name, keep_references=True, vocabulary=2, **options)
        return [member.vocabulary.words[3:] for member in model.mixture.members.values()]

    assert train("first", ["a b b c", "c c d"]) == [["c", "b"]] * 2
    adapted = train("second", ["x x x y y z b"], init=tmp_path / "first")
    assert adapted == [["c", "b"], ["x", "y", "b"], ["c", "b", "x", "y"]]


def test_a_text_that_is_its_own_dev_is_measured_on_sentences_that_were_not_learnt(tmp_path):
    lines = list(dict.fromkeys(samples.sentences(1, 100)))
    held_out = lines[::10]
    model = samples.train((lines, lines), tmp_path / "same")
    twin = samples.train(([line for line in lines if line not in held_out], held_out), tmp_path / "apart")
    assert model.figures["sentences"] == len(held_out)
    assert model.figures["mixture"] == pytest.approx(model.perplexity(held_out).mixture._asdict())
    # Only the networks depend on the order in which the words first appear.
    own, twins = (each.figures["members"]["backoff"]["with_unknown"] for each in (model, twin))
    assert own == pytest.approx(twins)


def test_the_keys_that_an_earlier_model_overrules_are_named(model_of, new_corpus, tmp_path):
    with recorded_decisions() as said:
        samples.train(new_corpus, tmp_path / "model", Recipe(hidden=8, epochs=1), init=model_of("blocks"))
    assert "ignoring ensemble.hidden=: the networks of init= keep their shapes" in said

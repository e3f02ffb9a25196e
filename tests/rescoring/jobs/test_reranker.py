import json
import logging
import os
import random
import shutil
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch

import cslm
import rescoring
from cslm import InputError
from cslm.disk.files import read_utf8
from cslm.disk.outputs import write_lines
from rescoring import Reranker
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_nbest
from rescoring.reranking import run_folder
from rescoring.tuning.weight_files import read_weights
from tests.rescoring.nbest import toolkits

STORED = Path(__file__).parents[2] / "release/stored"
FILES = {"dev_nbest": "dev.nbest", "dev_refs": "dev.txt", "test_nbest": "test.nbest"}


def lines(path):
    return Path(path).read_text().splitlines()


def run(**keywords):
    usual = {"model": "words.arpa", "metric": "wer", "restarts": 1, "stabilize": False, "out": "run"}
    return rescoring.run(**usual | FILES | keywords).best


def requests(path="test.nbest", **reading):
    """The file's lists as keywords of `rerank_many`, with each score as the file has it."""
    nbest = read_nbest(path, ReadingSettings(rank_by="score", **reading))
    sparse = nbest.sparse.by_row() if nbest.sparse else {}
    rows = [
        {name: row[at] if at.stop - at.start > 1 else row[at.start] for name, at in nbest.names.items()}
        | sparse.get(number, {})
        for number, row in enumerate(nbest.features.tolist())
    ]
    columns = {"lists": list(nbest.texts), "scores": nbest.totals.tolist(), "features": rows}
    if nbest.tuples:
        columns["tuples"] = list(nbest.tuples)
    return {key: [own[a:b] for a, b in pairwise(nbest.offsets)] for key, own in columns.items()}


def one_by_one(reranker, lists, **given):
    singular = {"source" if key == "sources" else key: values for key, values in given.items()}
    return [
        reranker.rerank(texts, **{key: values[number] for key, values in singular.items()})
        for number, texts in enumerate(lists)
    ]


def assert_serves_as_run(given, model=None):
    """Not only the choices: every hypothesis has the score that the run's weights give it in its file."""
    reranker = Reranker.load("run", model=model)
    expected = read_weights("run/weights.json").scores(
        read_nbest("run/test.rescored", ReadingSettings(rank_by="score"))
    )
    best = [line.split(" ", 1)[1] if line.startswith("utt") else line for line in lines("run/test.best")]
    for ranked in reranker.rerank_many(**given), one_by_one(reranker, **given):
        in_order = [item for items in ranked for item in sorted(items, key=lambda item: item.place)]
        assert [item.score for item in in_order] == pytest.approx(expected, abs=1e-3)
        assert [item.text for item in in_order] == [text for texts in given["lists"] for text in texts]
        assert [items[0].text for items in ranked] == best
    return reranker


def only(given, *keys):
    return {key: given[key] for key in ("lists", *keys)}


def convert(writer, change=lambda text, score: (text, score)):
    """The sample's lists as that toolkit writes them, five hypotheses each. Returns the run's keywords."""
    keywords = {}
    for part in "dev", "test":
        given = requests(f"{part}.nbest")
        lists = [
            (f"utt{number:02}" if writer in ("espnet", "kaldi") else str(number), said, (pairs * 5)[:5])
            for number, (said, texts, scores) in enumerate(
                zip(lines(f"{part}.txt"), given["lists"], given["scores"], strict=True)
            )
            if (pairs := list(map(change, texts, scores)))
        ]
        keywords[f"{part}_nbest"] = toolkits.save(toolkits.WRITERS[writer](lists), Path(part))
        if writer == "nemo":
            keywords[f"{part}_manifest"] = f"{part}/manifest"
    return keywords


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"replace": "LM0"},
        {"features": "monolingual", "model": None},
        {"model": ["words.arpa", "words.arpa"], "members": True},
    ],
    ids=lambda keywords: "-".join(keywords),
)
def test_named_features(sample, keywords):
    run(**keywords)
    given = requests()
    reranker = assert_serves_as_run(given)
    by_name = [
        {name: np.array([row[name] for row in rows]) for name in rows[0]} for rows in given["features"]
    ]
    assert reranker.rerank_many(**given | {"features": by_name}) == reranker.rerank_many(**given)
    with pytest.raises(InputError, match=r"Acoustic0.*features="):
        reranker.rerank_many(**only(given, "scores"))
    with pytest.raises(InputError, match="the run has no Acustic0; it has Acoustic0, LM0"):
        reranker.rerank(["a"], [0], features={"Acustic0": [1]})


@pytest.mark.parametrize("writer", ["espnet", "nemo", "jsonl", "marian"])
def test_scores_are_enough_where_the_list_has_nothing_else(sample, writer):
    keywords = convert(writer)
    run(**keywords)
    given = requests(keywords["test_nbest"], manifest=keywords.get("test_manifest"))
    reranker = assert_serves_as_run(only(given, "scores"))
    with pytest.raises(InputError, match="scores="):
        reranker.rerank(["a", "b"])


@pytest.mark.parametrize("writer", ["kaldi", "joshua", "moses", "fairseq"])
def test_other_toolkits_features(sample, writer):
    keywords = convert(writer)
    run(**keywords, features="rank")
    given = requests(keywords["test_nbest"])
    if writer == "joshua":
        given["features"] = [
            [{k: v for k, v in row.items() if v} for row in own] for own in given["features"]
        ]
    assert_serves_as_run(only(given, "features") if writer == "kaldi" else given)


def test_a_total_that_is_made_of_features_needs_those_even_if_they_weigh_nothing(sample):
    run(**convert("kaldi"), features="rank", restarts=0)
    weights = read_weights("run/weights.json")
    replace(weights, dense=weights.dense | {"Graph0": (0.0,)}).save("run/weights.json")
    with pytest.raises(InputError, match="first pass's Graph0; give that in features="):
        Reranker.load("run").rerank(["a"], [0], features={"Acoustic0": [0]})


def test_order_stands_in_where_the_run_had_no_scores(sample):
    keywords = convert("hyporadise")
    run(**keywords)
    given = requests(keywords["test_nbest"])
    assert_serves_as_run(only(given))
    reranker = Reranker.load("run")
    assert reranker.rerank(given["lists"][0], [5, 4, 9, 2, 7]) == reranker.rerank(given["lists"][0])


@pytest.mark.parametrize(("rank_by", "sign"), [("cost", -1), ("order", 1)])
def test_scores_that_are_not_the_first_pass_as_they_stand(sample, rank_by, sign):
    keywords = convert("espnet", lambda text, score: (text, sign * score))
    run(**keywords, rank_by=rank_by, features=["rank", "ngram_posterior"])
    assert_serves_as_run(only(requests(keywords["test_nbest"]), "scores"))


def test_sparse_features_and_a_decoders_own_length(sample):
    for part in "dev", "test":
        said = lines(f"{part}.txt")
        rows = [line.split(" ||| ") for line in lines(f"{part}.nbest")]
        write_lines(
            f"{part}.nbest",
            [
                f"{key} ||| {text} ||| {features} WordPenalty0= {-len(text)} "
                f"{'has_right_length= 1' * (len(text) == len(said[int(key)]))} ||| {total}"
                for key, text, features, total in rows
            ],
        )
    run()
    assert read_weights("run/weights.json").sparse["has_right_length"]
    given = requests()
    reranker = assert_serves_as_run(given)
    with pytest.raises(InputError, match="sparse features"):
        reranker.rerank_many(**only(given, "scores"))
    with pytest.raises(InputError, match="WordPenalty0"):
        reranker.rerank(["a"], [0], features={"Acoustic0": [0], "LM0": [0], "Words0": [1]})


def test_the_switches_are_the_runs_and_no_request_changes_them(sample):
    keywords = convert("espnet", lambda text, score: (text.upper(), score))
    run(**keywords)
    assert json.loads(Path("run/run.json").read_text())["scoring"]["matchings"]["0"][0]["lowercase"]
    given = only(requests(keywords["test_nbest"]), "scores")
    reranker = assert_serves_as_run(given)
    before = reranker.rerank_many(**given)
    for odd in (
        ["wo ist der bahnhof bitte", "wo ist das"],
        ["", ""],
        ["a@@ b &amp; C."],
        [" \n"],
        ["<s> </s>"],
    ):
        assert sorted(item.text for item in reranker.rerank(odd, [0] * len(odd))) == sorted(odd)
    assert reranker.rerank([]) == reranker.rerank_many([]) == []
    assert reranker.rerank_many([[], *given["lists"]], [[], *given["scores"]]) == [[], *before]
    assert Reranker.load("run", lowercase=False).rerank_many(**given) != before


def test_a_switch_that_only_test_called_for_is_served_too(sample):
    Path("train.txt").write_text(
        Path("train.txt").read_text().replace("\ni ", "\nI ").replace("\nwhere", "\nWhere")
    )
    cslm.estimate("train.txt", "words.arpa", order=3)
    keywords = convert("espnet")
    for path in Path("test").rglob("text"):
        write_lines(path, [line[:5] + line[5:].upper() for line in lines(path)])
    run(**keywords)
    manifest = json.loads(Path("run/run.json").read_text())
    assert manifest["test_matchings"]["0"][0]["lowercase"]
    assert not manifest["scoring"]["matchings"]["0"][0]["lowercase"]
    assert_serves_as_run(only(requests(keywords["test_nbest"]), "scores"))


@pytest.mark.parametrize(("loaded", "of_the_run"), [("whole", "share"), ("share", "whole")])
def test_a_loaded_model_is_served_with_its_own_mass_of_unknown_words(sample, loaded, of_the_run):
    write_lines("train.txt", [line.replace(" the ", " <unk> ") for line in lines("train.txt")])
    cslm.estimate("train.txt", "words.arpa", order=3)
    assert cslm.load("words.arpa").unknown_log_share < -1
    run(model=cslm.load("words.arpa", unknown_mass=loaded), unknown_mass=of_the_run)
    assert_serves_as_run(requests())


def test_a_request_may_have_the_shapes_of_a_runs_lists(sample):
    run()
    reranker, given = Reranker.load("run"), requests()
    lists = [list(zip(*own, strict=True)) for own in zip(*given.values(), strict=True)]
    pairs = [[[text, score] for text, score, _ in own] for own in lists]
    records = [[dict(zip(("text", "score", "features"), each, strict=True)) for each in own] for own in lists]
    expected = reranker.rerank_many(**given)
    assert reranker.rerank_many(pairs, features=given["features"]) == expected
    assert one_by_one(reranker, records) == one_by_one(reranker, **given)

    model, references = cslm.load("words.arpa"), lines("test.txt")
    apart = rescoring.rerank_strings(given["lists"][0], model, scores=given["scores"][0])
    assert rescoring.rerank_strings(pairs[0], model) == apart
    with pytest.raises(InputError, match="features but no score"):
        rescoring.rerank_strings([{"text": "a", "features": {"Acoustic0": -1.0}}], model)
    weights = rescoring.tune_strings(given["lists"], references, model, scores=given["scores"], restarts=1)
    assert rescoring.tune_strings(pairs, references, model, restarts=1) == weights


def test_a_source_that_no_model_reads_is_pointed_out(sample, caplog):
    def reader(texts, sources):
        return [-len(text) for text in texts]

    run(**convert("espnet"), restarts=0)
    reranker, texts = Reranker.load("run"), lines("test.txt")[:2]
    for model, count in (["words.arpa"], 1), ([reader, "words.arpa"], 0):
        for call in (
            partial(cslm.score, model, texts, source=texts),
            partial(cslm.perplexity, model, texts, source=texts),
            partial(rescoring.rerank_strings, texts, model, source="a"),
            partial(rescoring.tune_strings, [texts], texts[:1], model, sources=["a"], restarts=0),
        ):
            caplog.clear()
            call()
            assert caplog.text.count("ignoring source=") == count
    one_by_one(reranker, [texts] * 2, scores=[[0, 0]] * 2, sources=texts)
    assert caplog.text.count("ignoring source=") == 1


def test_ties_go_to_the_earlier_and_an_impossible_score_is_read_as_in_a_file(sample):
    run(**convert("espnet"))
    reranker = Reranker.load("run")
    assert [item.place for item in reranker.rerank(["xx", "zz", "yy"] * 20, [0] * 60)] == list(range(60))
    ranked = reranker.rerank(["a ticket"] * 2, torch.tensor([-np.inf, -3.0], requires_grad=True))
    assert {item.place: item.features["Score0"] for item in ranked} == {0: -43, 1: -3}
    assert isinstance(ranked[0], rescoring.Ranked)
    assert set(ranked[0].features) == {"Score0", "WordPenalty0", "CSLM0", "OOV0"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hypotheses": "a b"}, "is no list of hypotheses"),
        ({"hypotheses": [("a", 0), ("b", 0)]}, "scores: the hypotheses hold theirs already"),
        ({"hypotheses": [("a", 0), "b"], "scores": None}, "None is not a finite number"),
        ({"hypotheses": [["gate", "12"], ["a", "b"]], "scores": None}, "is no hypothesis"),
        ({"hypotheses": [{"transcript": "a"}, {"transcript": "b"}]}, "give it as {'text'"),
        ({"source": ["a", "b"]}, "is no string"),
        ({"scores": [1]}, "scores: has 1 for 2 hypotheses"),
        ({"scores": [1, float("nan")]}, "not a finite number"),
        ({"scores": [1, "high"]}, "not a finite number"),
        ({"features": {"Score0": [1]}}, r"features\['Score0'\]: has 1 for 2"),
        ({"features": {"Score0": [[1, 2], [3, 4]]}}, "Score0 has 1 weight, but 2 values"),
        ({"features": [{"Score0": 1}, {}]}, "not a finite number"),
        ({"features": [1, 2]}, "must map each name"),
    ],
)
def test_mistakes_in_a_request(sample, arguments, message):
    run(**convert("espnet"), restarts=0)
    with pytest.raises(InputError, match=message):
        Reranker.load("run").rerank(**{"hypotheses": ["a", "b"], "scores": [0, 0]} | arguments)


@pytest.fixture(params=["0.1.0", "run-2"])
def stored(request, tmp_path, monkeypatch):
    """A run with networks, a source-aware model and Model 1, and the requests of its test list."""
    monkeypatch.chdir(shutil.copytree(STORED / request.param, tmp_path / "stored"))
    return requests() | {"sources": lines("test.xx")}


def test_stored_runs_with_sources(stored):
    reranker, expected = Reranker.load("run"), json.loads(Path("expected.json").read_text())["texts"]["run"]
    for ranked in reranker.rerank_many(**stored), one_by_one(reranker, **stored):
        assert [items[0].text for items in ranked] == expected
    with pytest.raises(InputError, match="source="):
        reranker.rerank_many(**only(stored, "scores", "features"))
    features = stored["features"][0][:2]
    assert len(reranker.rerank(["", "qq"], [0, 0], features=features, source="")) == 2


def test_a_model_of_tuples(stored):
    rescoring.translate("tuple_system", "test.xx", "tuples.nbest", hypotheses=5)
    given = requests("tuples.nbest")
    shutil.rmtree("run")
    model = cslm.estimate("tuple_system/train.tuples", "tuples.arpa", order=2, uppercase=True)
    run(model=model, dev_nbest="tuples.nbest", test_nbest="tuples.nbest", dev_refs="test.en")
    reranker = assert_serves_as_run(given)
    assert "TupleCSLM0" in reranker.rerank_many(**given)[0][0].features
    with pytest.raises(InputError, match="tuples: has 1 for 2 hypotheses"):
        reranker.rerank(["a", "b"], tuples=["x||a"])
    with pytest.raises(InputError, match="tuples="):
        reranker.rerank_many(**only(given, "scores", "features"))


def global_state():
    with ThreadPoolExecutor(1) as new_thread:
        default_threads = new_thread.submit(torch.get_num_threads).result()
    return {
        "threads": (torch.get_num_threads(), default_threads),
        "random": (random.getstate(), torch.get_rng_state().tolist()),
        "environment": dict(os.environ),
        "logging": (logging.root.level, logging.root.handlers[:]),
        "files": {path: path.stat().st_mtime_ns for path in Path().rglob("*")},
    }


def test_threads_share_a_reranker_that_changes_nothing_outside_it(stored):
    before, start = global_state(), threading.Barrier(4)
    reranker = Reranker.load("run", device="cpu", threads=2)
    serial = one_by_one(reranker, **stored)

    def served(_):
        start.wait()
        return [one_by_one(reranker, **stored) for _ in range(3)], torch.get_num_threads()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(served, range(4))) == [([serial] * 3, before["threads"][1])] * 4
    assert global_state() == before


def is_short(texts):
    return [-len(text) for text in texts]


def has_article(texts):
    return [" a " in text for text in texts]


def test_a_run_with_functions_needs_them_again(sample):
    best = run(model=[is_short, "words.arpa", has_article])
    models = json.loads(Path("run/run.json").read_text())["models"]
    assert [(each["scorer"], each["installed"]) for each in models[::2]] == [
        ("is_short", 0),
        ("has_article", 0),
    ]
    assert_serves_as_run(requests(), [is_short, has_article])
    again = rescoring.rerank("test.nbest", "again", run="run", model=[is_short, has_article])
    assert again.best == best
    for wrong in None, is_short:
        with pytest.raises(InputError, match="the scorer is_short and then has_article"):
            Reranker.load("run", model=wrong)
    with pytest.raises(InputError, match="give just that again as model="):
        rescoring.rerank("test.nbest", "again", run="run")
    with pytest.raises(InputError, match="add run="):
        rescoring.rerank("test.nbest", "again", model=is_short)
    run()
    with pytest.raises(InputError, match="leave model= out"):
        Reranker.load("run", model=is_short)


def counting(word):
    return lambda texts: [text.split().count(word) for text in texts]


def test_a_run_knows_its_scorers_by_their_scores(sample):
    Path("dev.nbest").write_text(Path("dev.nbest").read_text().replace("\n3 ||| ", "\n3 ||| rare ", 1))
    run(model=[lambda texts: is_short(texts), counting("rare")])
    assert_serves_as_run(requests(), [is_short, counting("rare")])
    Reranker.load("run", model=[lambda texts: torch.tensor(is_short(texts)) * 1.004, counting("rare")])
    for wrong in (
        [counting("rare"), lambda texts: is_short(texts)],
        ["words.arpa", counting("rare")],
        [is_short, counting("absent")],
        [lambda texts: np.array(is_short(texts)) * 1.05, counting("rare")],
    ):
        with pytest.raises(InputError, match="was tuned with the scorer <lambda>, which gave other scores"):
            Reranker.load("run", model=wrong)


def test_a_scorer_is_probed_only_with_what_it_has_taken_before(sample):
    known = {
        text.upper(): -len(text) for part in ("dev", "test") for text in read_nbest(f"{part}.nbest").texts
    }

    def looked_up(texts):
        return [known[text] for text in texts]

    run(model=looked_up, uppercase=True)
    assert_serves_as_run(requests(), looked_up)


@pytest.mark.parametrize("odd", ["    abc ", "\nabc\t\r\n\n"])
def test_a_request_is_scored_as_a_reader_would_give_it(sample, odd):
    def scorer(texts):
        return [-len(text) - 10 * text.count("\n") for text in texts]

    lists = [[("abcdefg", 0), (odd, 0)], [("abcd efg", 0), ("a\nb", 0)]]
    dev = [[("xx yyyy", 0), ("xx y", 0)], [("zz w", 0), ("zz wwwww", 0)], [("v uuuuuu", 0), ("v u", 0)]]
    best = run(model=scorer, dev_nbest=dev, dev_refs=["xx y", "zz w", "v u"], test_nbest=lists)
    assert list(best.values()) == ["abc", "a b"]
    texts = [[text for text, _ in pairs] for pairs in lists]
    ranked = Reranker.load("run", model=scorer).rerank_many([[], *texts], [[], [0, 0], [0, 0]])[1:]
    assert [(first.text, first.features["CSLM0"]) for first, _ in ranked] == [(odd, -3), ("a\nb", -3)]


@pytest.mark.parametrize("keywords", [{"order": 1}, {"order": 3, "uppercase": True}])
def test_a_run_links_to_the_file_of_an_estimated_model(sample, keywords):
    write_lines("train.txt", [line.replace(" the ", " <unk> ") for line in lines("train.txt")])
    run(model=cslm.estimate("train.txt", "new.arpa", **keywords))
    assert_serves_as_run(requests())
    assert cslm.estimate("train.txt", os.devnull).origin is None


def test_a_scorer_of_sources_is_probed_with_real_ones(sample):
    said = {*lines("dev.txt"), *lines("test.txt")}

    def likeness(texts, sources):
        assert said.issuperset(sources)
        return [-abs(len(text) - len(source)) for text, source in zip(texts, sources, strict=True)]

    run(model=likeness, dev_source="dev.txt", test_source="test.txt")
    assert_serves_as_run(requests() | {"sources": lines("test.txt")}, likeness)


def head(path, name, sentences, each):
    """The first hypotheses of the first lists of a Moses file."""
    kept = {}
    for line in read_utf8(path).decode().splitlines():
        if (key := int(line.partition(" ")[0])) >= sentences:
            break
        kept.setdefault(key, []).append(line)
    write_lines(name, [line for own in kept.values() for line in own[:each]])


@pytest.mark.parametrize("keywords", [{}, {"replace": "LM0"}], ids=["added", "replaced"])
def test_real_lists_of_moses(shared_data, tmp_path, monkeypatch, keywords):
    monkeypatch.chdir(tmp_path)
    for part in "dev", "test":
        head(shared_data / f"moses-tanaka/{part}.1000best.xz", f"{part}.nbest", 60, 50)
    write_lines("dev.txt", read_utf8(shared_data / "tanaka-ja-en/dev.en.gz").decode().splitlines()[:60])
    run(model=shared_data / "moses-small/lm3.arpa.gz", metric="bleu", **keywords)
    assert read_weights("run/weights.json").hidden_penalty
    given = requests()
    reranker = assert_serves_as_run(given)
    with pytest.raises(InputError, match="scores="):
        reranker.rerank_many(**only(given, "features"))


def test_real_lists_of_espnet(shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(shared_data / "librispeech-espnet-10best.tar.xz") as archive:
        archive.extractall(filter="data")
    dev, test = Path("librispeech/dev_clean"), Path("librispeech/test_clean")
    model = shared_data / "moses-small/lm3.arpa.gz"
    best = run(model=model, dev_nbest=dev, dev_refs=dev / "ref.text", test_nbest=test, restarts=0)
    given = only(requests(test), "scores")
    chosen = [items[0].text for items in Reranker.load("run").rerank_many(**given)]
    assert chosen == list(best.values()) != [texts[0] for texts in given["lists"]]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("hyporadise-common-voice.json.gz", ["scores"]),
        ("moses-old-labels.nbest.gz", ["scores", "features"]),
        ("moses-inline-segments.nbest.gz", ["scores", "features"]),
        ("marian.nbest.gz", ["scores", "features"]),
    ],
)
def test_real_files_of_other_formats(shared_data, tmp_path, monkeypatch, name, keys):
    monkeypatch.chdir(tmp_path)
    path = shared_data / "formats/nbest" / name
    given = requests(path)
    write_lines("dev.txt", [texts[len(texts) // 2] for texts in given["lists"]])
    cslm.estimate("dev.txt", "words.arpa", order=2)
    run(dev_nbest=path, test_nbest=path, check_references=False)
    assert_serves_as_run(only(given, *keys))


def test_members_in_both_directions_and_a_pretrained_model(stored):
    transformers = pytest.importorskip("transformers")
    from tests.cslm.pretrained import tiny_models

    shutil.rmtree("run")
    models = ["model", tiny_models.write("gpt2", Path("pretrained"))]
    transformers.logging.enable_progress_bar()
    run(model=models, members=True, dev_nbest="test.nbest", dev_refs="test.en")
    given = only(stored, "scores", "features")
    reranker = assert_serves_as_run(given)
    assert transformers.logging.is_progress_bar_enabled()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: one_by_one(reranker, **given), range(8)))
    assert found == [one_by_one(reranker, **given)] * 8


def test_a_lone_surrogate_is_refused_wherever_a_request_has_it(sample):
    def scorer(texts, contexts):
        return [-len(text) for text in texts]

    lists = {f"talk-{number}": own for number, own in enumerate(requests()["lists"])}
    references = dict(zip(lists, lines("test.txt"), strict=True))
    run(model=scorer, context=1, dev_nbest=lists, dev_refs=references, test_nbest=lists)
    reranker, broken = Reranker.load("run", model=scorer), json.loads('"caf\\ud83d"')
    for call in (
        lambda: reranker.rerank(["a", broken]),
        lambda: reranker.rerank(["a", "b"], context=[broken]),
        lambda: reranker.rerank(["a", "b"], tuples=["a", broken]),
        lambda: rescoring.rerank_strings(["a", broken], "words.arpa"),
        lambda: rescoring.tune_strings([["a", broken]], ["a"], "words.arpa"),
        lambda: rescoring.tune_strings([["a", "b"]], [broken], "words.arpa"),
    ):
        with pytest.raises(InputError, match=r"lone surrogate '\\ud83d'"):
            call()


@pytest.mark.parametrize(
    ("rebuild", "message"),
    [
        (lambda: cslm.estimate("dev.txt", "words.arpa", order=2), "words.arpa has changed"),
        (lambda: run(features="rank"), "run: was replaced while it was read"),
    ],
    ids=["model", "run"],
)
def test_what_is_rebuilt_while_a_run_is_opened_is_refused(sample, monkeypatch, rebuild, message):
    run()
    load_scorer = run_folder.load_scorer

    def rebuild_and_load(*arguments):
        rebuild()
        return load_scorer(*arguments)

    monkeypatch.setattr(run_folder, "load_scorer", rebuild_and_load)
    with pytest.raises(InputError, match=message):
        Reranker.load("run")

"""A user's function, object or plug-in, in each job that takes `model=`."""

import json
import math
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import cslm
import rescoring
from cslm import InputError
from cslm.interfaces import SentenceScorer, SentenceScores
from cslm.scorers import table
from cslm.scorers.strings import StringScorer
from cslm.scorers.table import needs_no_file
from rescoring.cli.main import dispatch
from rescoring.nbest.reading import read_nbest

RUN = {"dev_nbest": "dev.nbest", "dev_refs": "dev.txt", "test_nbest": "test.nbest", "metric": "wer"}
ODD = ["SO  LOUD ", "cafe\u0301 &amp; x@@ y", "<s> a\tb </s>", "", "SO  LOUD ", "two\nlines"]


def shortness(texts):
    return [-len(text) for text in texts]


class Recorder:
    def __init__(self):
        self.calls = []

    def score(self, texts):
        self.calls.append(list(texts))
        scores = shortness(texts)
        texts.clear()
        return scores


def test_a_scorer_sees_each_distinct_hypothesis_once_and_as_it_was_given():
    ranked = rescoring.rerank_strings(ODD, recorder := Recorder())
    assert recorder.calls == [list(dict.fromkeys(ODD))]
    assert [item.place for item in ranked] == [3, 0, 4, 5, 2, 1]
    assert [(item.text, item.score) for item in ranked] == [
        (ODD[item.place], -len(ODD[item.place])) for item in ranked
    ]
    rescoring.rerank_strings(["A  b", "a B", "c"], recorder, lowercase=True)
    assert recorder.calls[1] == ["a b", "c"]


@pytest.mark.parametrize(
    "result",
    [
        tuple,
        np.float32,
        iter,
        lambda scores: torch.tensor(scores, dtype=torch.bfloat16, requires_grad=True),
        lambda scores: list(map(torch.tensor, scores)),
    ],
)
def test_any_sequence_of_numbers_will_do(result):
    ranked = rescoring.rerank_strings(["abc", "a"], lambda texts: result(shortness(texts)), scores=[0, -0.5])
    assert [(item.text, item.score) for item in ranked] == [("a", -1.5), ("abc", -3)]


def returning(value, texts):
    return value


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([0, math.nan], "nan for 'b'"),
        ([math.inf, 0], "inf for 'a'"),
        ([-math.inf, 0], "-inf for 'a'; give an impossible"),
        (["1", "2"], "'1' for 'a'"),
        ([0, None], "None for 'b'"),
        (np.zeros((2, 2)), r"\[0.0, 0.0\] for 'a'"),
        ([0], "1 scores for 2 sentences"),
        ([0, 0, 0], "3 scores for 2 sentences"),
        (None, "None for a list"),
        (np.float64(1), "1.0 for a list"),
        ({0: 1, 1: 2}, "{0: 1, 1: 2} for a list"),
    ],
)
def test_a_bad_result_is_refused(value, message):
    with pytest.raises(InputError, match=f"^the scorer returning returned {message}"):
        rescoring.rerank_strings(["a", "b"], partial(returning, value))


def test_the_refusal_names_the_scorer(sample):
    class Silent:
        def score(self, texts):
            return []

    names = {"<lambda>": lambda texts: [], "Silent": Silent(), "Silent.score": Silent().score}
    for name, scorer in names.items():
        with pytest.raises(InputError, match=f"^the scorer {name} returned 0"):
            rescoring.rescore("dev.nbest", ["words.arpa", scorer], "out")
    assert not Path("out").exists()
    with pytest.raises(InputError, match="is no model"):
        rescoring.rerank_strings(["a"], Silent)


def test_a_name_sources_and_unknown_words_are_optional():
    class Overlap:
        feature_name = "Overlap"

        def score(self, texts, sources):
            return [
                len(set(text.split()) & set(source.split()))
                for text, source in zip(texts, sources, strict=True)
            ]

        def count_unknown_words(self, texts):
            return [text.count("?") for text in texts]

    best, _ = rescoring.rerank_strings(
        ["a", "B c ??"], [Overlap(), shortness], source="B c", weights={"Overlap0": 1}
    )
    own = {"Overlap0": 2, "OverlapOOV0": 2, "CSLM0": -6, "OOV0": 0}
    assert best.features.items() >= own.items()
    assert rescoring.rerank_strings(["a", "B c ??"], Overlap(), source="B c")[0].score == 2
    with pytest.raises(InputError, match=r"Overlap reads .* source="):
        rescoring.rerank_strings(["a"], Overlap())
    by_source = cslm.score(Overlap(), ["a b", "a b", "a b"], source=["a", "a b", "c"])
    assert by_source.scores.ravel().tolist() == [1, 2, 0]


def test_a_function_gives_what_its_model_gives_in_every_job(sample):
    model = cslm.load("words.arpa")
    rescoring.rescore("dev.nbest", [model.score, "words.arpa"], "out")
    scored = read_nbest("out")
    assert np.array_equal(*(scored.features[:, scored.names[name]] for name in ("CSLM0", "CSLM1")))
    assert np.allclose(*cslm.score([model.score, model], "dev.txt").scores.T)
    own, usual = (cslm.perplexity(each, "dev.txt") for each in (model.score, model))
    assert own.words == usual.words
    assert own.mixture["with_unknown"] == pytest.approx(usual.mixture["with_unknown"])
    lists, refs = [["ticket a", "a ticket"], ["the is where", "where is the"]], ["a ticket", "where is the"]
    weights = rescoring.tune_strings(lists, refs, model.score, metric="wer", stabilize=False)
    assert [rescoring.rerank_strings(each, model.score, weights=weights)[0].text for each in lists] == refs
    result = rescoring.run(model=model.score, replace="LM0", out="run", **RUN)
    assert result.dev["rescored"]["wer"] < result.dev["control"]["wer"]


def test_no_switch_is_guessed_for_a_function(sample):
    Path("loud.nbest").write_text("0 ||| SO VERY LOUD &amp; ||| F0= 0 ||| 0\n")
    rescoring.rescore("loud.nbest", recorder := Recorder(), "out")
    cslm.score(recorder, ["SO VERY LOUD &amp;"])
    assert recorder.calls == [["SO VERY LOUD &amp;"]] * 2


def test_score_shows_a_function_the_lines_as_they_are():
    recorder = Recorder()
    recorder.origin = "an attribute of the user's own"
    cslm.score(recorder, ["a  b", "cafe\u0301", "a  b"])
    assert recorder.calls == [["a  b", "cafe\u0301"]]


def test_threads_call_a_scorer_one_at_a_time(sample):
    busy = threading.Lock()

    def exclusive(texts):
        assert busy.acquire(blocking=False)
        threading.Event().wait(0.002)
        busy.release()
        return shortness(texts)

    rescoring.run(model=exclusive, out="run", **RUN)
    reranker, features = (
        rescoring.Reranker.load("run", model=exclusive),
        [{"Acoustic0": 0, "LM0": 0, "Words0": 1}],
    )
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: reranker.rerank(["a"], [0], features=features), range(40)))
    assert found == found[:1] * 40


def test_serving_takes_tiny_scores_and_leaves_the_callers_scorer_as_it_was(sample):
    scorer = StringScorer(lambda texts: [1e-7 * len(text) if "q" in text else -len(text) for text in texts])
    rescoring.run(model=scorer, out="run", **RUN)
    features = [{"Acoustic0": 0, "LM0": 0, "Words0": 1}] * 2
    assert (
        len(rescoring.Reranker.load("run", model=scorer).rerank(["q", "qq"], [0, 0], features=features)) == 2
    )
    with pytest.raises(InputError, match="not probabilities"):
        scorer.score(["q", "qq"])


def test_a_subclass_gets_arrays_and_needs_only_two_methods(sample):
    class WordCount(SentenceScorer):
        feature_name = "Count"

        def score_text(self, text, by_member=False):
            return SentenceScores(-1.0 * text.lengths[None], np.zeros(len(text), np.int64))

        def perplexity(self, sentences):
            raise NotImplementedError

    assert cslm.score(WordCount(), ["a b", "c"]).scores.ravel().tolist() == [-2, -1]
    rescoring.run(model=WordCount(), out="run", **RUN)
    features = [{"Acoustic0": 0, "LM0": 0, "Words0": 1}]
    (item,) = rescoring.Reranker.load("run", model=WordCount()).rerank(["a b c"], [0], features=features)
    assert item.features["Count0"] == -3


def open_letter_folder(path, options):
    letter = Path(path, "data/letter").read_text()
    return lambda texts: [text.count(letter) for text in texts]


@pytest.mark.parametrize("beside", ["notes.txt", "model.json", "config.json"])
def test_a_run_links_to_all_the_files_of_a_new_kind_of_folder(sample, monkeypatch, beside):
    kind = table.ScorerKind(
        lambda name: Path(name, "data/letter").is_file(), f"{__name__}:open_letter_folder"
    )
    monkeypatch.setattr(table, "KINDS", (kind, *table.KINDS))
    Path("letters/data/__pycache__").mkdir(parents=True)
    Path("letters/data/letter").write_text("e")
    Path("letters", beside).write_text("{}")
    rescoring.run(model="letters", out="run", **RUN)
    for incidental in ".DS_Store", "data/__pycache__/code.pyc":
        Path("letters", incidental).touch()
    features = [{"Acoustic0": 0, "LM0": 0, "Words0": 1}]
    assert rescoring.Reranker.load("run").rerank(["ee"], [0], features=features)[0].features["CSLM0"] == 2
    Path("letters/data/letter").write_text("a")
    with pytest.raises(InputError, match="letters has changed"):
        rescoring.Reranker.load("run")
    Path("letters").rename("elsewhere")
    with pytest.raises(InputError, match="letters is missing"):
        rescoring.Reranker.load("run")


def test_work_that_goes_word_by_word_refuses_a_function(sample):
    system = Path(__file__).parents[2] / "release/stored/run-2/system"
    for call in (
        lambda: cslm.mix(["words.arpa", shortness], "dev.txt", "out"),
        lambda: rescoring.punctuate("dev.txt", "out", model=shortness),
        lambda: rescoring.recase("dev.txt", "out", model=shortness),
        lambda: rescoring.translate(system, "dev.txt", "out", model=shortness),
    ):
        with pytest.raises(InputError, match=r"^shortness: .* needs a model of words"):
            call()


def test_the_manuals_examples_run(sample):
    page, names = (Path(__file__).parents[3] / "docs/reference/python.md").read_text(), {}
    _, section = page.split("## Your own scorer")
    exec("".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), names)
    assert rescoring.rerank_strings(["a", "ee"], names["letter_counter"]("e"))[0].text == "ee"


PACKAGE = {
    "pyproject.toml": """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "tiny-scorers"
version = "1"

[project.entry-points."cslm.scorers"]
letters = "tiny_scorers:letters"
broken = "tiny_scorers_gone:open"
useless = "builtins:object"
""",
    "tiny_scorers.py": """
def letters(letter="a"):
    if len(letter) != 1:
        raise ValueError(f"give one\\nletter, not {letter}")
    return lambda texts: [text.count(letter) for text in texts]
""",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project, site = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("site")
    for name, text in PACKAGE.items():
        (project / name).write_text(text)
    install = "-m pip install --quiet --no-index --no-deps --no-build-isolation --target"
    subprocess.run([sys.executable, *install.split(), site, project], check=True)
    return site


@pytest.fixture
def installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)


def test_a_plug_in_is_named_with_or_without_an_argument(installed):
    assert rescoring.rerank_strings(["ee", "a"], "letters")[0].text == "a"
    assert rescoring.rerank_strings(["a", "ee"], "letters:e")[0].text == "ee"
    assert cslm.load("letters:e", lowercase=True).score(["Eel"]).tolist() == [2]
    assert list(map(needs_no_file, ["letters", "other:x", "hf:a/b", "other", "a/b:c"])) == [1, 1, 1, 0, 0]


def test_a_run_stores_a_plug_ins_name_and_opens_it_again(sample, site, monkeypatch):
    keys = [f"{key.replace('_', '.')}={value}" for key, value in RUN.items()]
    subprocess.run(
        [sys.executable, "-m", "rescoring.cli", "run", "model=[letters,letters:e]", *keys, "out=run"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *sys.path])},
        check=True,
    )
    manifest = Path("run/run.json").read_text()
    assert json.loads(manifest)["models"][1].items() >= {"scorer": "letters:e", "installed": True}.items()
    assert "tiny_scorers" not in manifest
    with pytest.raises(InputError, match="no installed package offers a scorer called letters"):
        rescoring.Reranker.load("run")
    monkeypatch.syspath_prepend(site)
    assert dispatch(["rescore", "nbest=dev.nbest", "model=letters", "shards=2", "out=shards"]) == 0
    assert read_nbest("shards").features[0, -2] == next(iter(read_nbest("shards").texts)).count("a")
    Path("words.arpa").rename("letters")  # a file wins where a user names it, but not in a stored run
    assert rescoring.rerank_strings(["a"], "letters")[0].features["CSLM0"] < 0
    features = [{"Acoustic0": 0, "LM0": 0, "Words0": 1}]
    (item,) = rescoring.Reranker.load("run").rerank(["a ee"], [0], features=features)
    assert (item.features["CSLM0"], item.features["CSLM1"]) == (1, 2)
    monkeypatch.setattr("tiny_scorers.letters", lambda letter="a": shortness)
    with pytest.raises(InputError, match="install the version that it had"):
        rescoring.Reranker.load("run")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("broken", "ModuleNotFoundError"),
        ("letters:a//b/", "ValueError: give one letter, not a//b/"),
        ("useless", "useless: is no model"),
        ("absent:x", "no installed package offers a scorer called absent"),
        ("absent", "no such file"),
    ],
)
def test_a_broken_or_missing_plug_in_gets_one_line(sample, installed, capsys, name, message):
    assert dispatch(["rescore", "nbest=dev.nbest", f"model={name}", "out=out"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_the_table_is_light_and_looks_for_plug_ins_only_when_it_must():
    script = (
        "import sys; from cslm.scorers.table import needs_no_file as test;"
        "assert test('hf:a/b') and not test('.') and not test('no/file');"
        "assert not {'numpy', 'importlib.metadata'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])

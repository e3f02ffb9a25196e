import json
import re
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import yaml

import rescoring
from cslm.errors import InputError
from cslm.runtime.presets import preset_names
from rescoring.sample import write_bitext

QUICK = (
    "experiment out=out ensemble.projections=[12] ensemble.hidden=24 ensemble.epochs=1 threads=1 "
    "iterations=1 restarts=0 stack=10 hypotheses=20 tuning_hypotheses=20"
)
MINE = f"{QUICK} source_aware=false --config-dir conf data=mine data.root=corpora"


@pytest.fixture
def mine(cslm):
    """A user's own corpus."""
    write_bitext(Path("corpora/mine"), "xx", "en", training=200, held_out=20)
    Path("conf/data").mkdir(parents=True)
    Path("conf/data/mine.yaml").write_text("name: mine\nlanguage: <b>Mine\nsource: xx\ntarget: en\n")
    return Path("corpora/mine")


def test_the_sample_gives_tables_whose_figures_the_other_commands_confirm(cslm):
    figures = cslm.figures(f"{QUICK} data=sample")
    text, own = Path("out/tables.txt").read_text(), Path("out/sample")
    assert all(
        f"Table {number}." in text and f"Table {number}." in Path("out/report.html").read_text()
        for number in range(1, 5)
    )
    for kind in ("phrase", "tuple"):
        cslm(f"rerank nbest={own}/{kind}.test.nbest run={own}/{kind}.run source={own}/test/source out=best")
        cslm(f"translate system={own}/{kind}.system source={own}/corpus/test.xx out=first")
        scores = [rescoring.evaluate(name, own / "corpus/test.en")["bleu"] for name in ("first", "best")]
        assert [
            figures[kind]["test"][system]["bleu"] for system in ("first_pass", "rescored")
        ] == pytest.approx(scores)
        cells = [line for line in text.splitlines() if line.startswith(f"BLEU, Sample {kind}")][-1].split()
        assert [cells[5], cells[8]] == [f"{score:.2f}" for score in scores]
        results = figures[kind]["test"]
        assert results["significance_without_cstm"]["bleu"]["score"] == results["without_cstm"]["bleu"]
        assert cells[7] == f"{results['without_cstm']['bleu']:.2f}"
    assert re.search("baseline +control +CSLM +source-aware", text)

    perplexity = cslm.figures(f"perplexity model={own}/model text={own}/corpus/test.en")["mixture"]
    assert figures["tuple"]["perplexity"]["test"]["mixture"] == pytest.approx(perplexity["without_unknown"])
    assert figures["tuple"]["sizes"]["dev"]["target"]["words"] == len(
        (own / "corpus/dev.en").read_text().split()
    )


@pytest.mark.parametrize("setup", [{}, {"setup": "paper"}])
@pytest.mark.parametrize("data", preset_names("data"))
def test_the_presets_of_a_python_call_are_those_that_hydra_composes(cslm, monkeypatch, data, setup):
    calls = []

    def stop(options):
        calls.append(replace(options, progress=None))
        raise InputError("far enough")

    monkeypatch.setattr("rescoring.experiments.job.Plan", stop)
    keys = {"data": data, **setup, "data.root": Path("model"), "ensemble.hidden": 24, "stack": 7}
    with pytest.raises(InputError, match="far enough"):
        rescoring.experiment(out="out", **{key.replace(".", "_"): value for key, value in keys.items()})
    cslm.refusal("experiment out=out", *(f"{key}={value}" for key, value in keys.items()))
    from_python, from_hydra = map(asdict, calls)
    assert json.dumps(from_python, default=str, indent=0) == json.dumps(from_hydra, default=str, indent=0)
    assert (from_python["stack"], from_python["method"]) == (7, "simplex" if setup else "mert")


def test_python_and_the_command_line_share_all_stages(cslm):
    keywords = {
        key.replace(".", "_"): yaml.safe_load(value) for key, value in re.findall(r"(\S+)=(\S+)", QUICK)
    }
    result = rescoring.experiment(data="sample", setup="paper", kind="tuple", **keywords)
    figures = cslm.figures(f"{QUICK} data=sample setup=paper kind=tuple")
    assert "tuple.run" in result.seconds and not figures["seconds"]
    assert json.loads(json.dumps(result["tuple"])) == figures["tuple"]
    assert f"{result.tables}\n" == Path("out/tables.txt").read_text()


def test_a_change_redoes_only_what_depends_on_it(cslm, mine):
    def redone(keys=""):
        return set(cslm.figures(f"{MINE} kind=tuple {keys}")["seconds"])

    lists = {"tuple.dev.nbest", "tuple.test.nbest"}
    assert redone() == {"train", "dev", "test", "model", "tuple.system", *lists, "tuple.run"}
    assert redone("phrase_length=2 threads=2") == set()
    assert redone("replace=LM0") == {"tuple.run"}
    assert redone("ensemble.hidden=16") == {"model", "tuple.run"}
    assert redone("ensemble.hidden=16 hypotheses=5") == {*lists, "tuple.run"}
    (mine / "test.xx").write_text("newu " + (mine / "test.xx").read_text() + "\n\n")
    assert redone("ensemble.hidden=16 hypotheses=5") == {"test", "tuple.test.nbest", "tuple.run"}
    shutil.rmtree("out/mine/tuple.system")
    assert redone("ensemble.hidden=16 hypotheses=5") == {"tuple.system"}
    weights = Path("out/mine/tuple.system/weights.json")
    weights.write_text(edited := weights.read_text().replace("-100.0", "-90.0"))
    assert "tuple.system" not in redone("ensemble.hidden=16 hypotheses=5") and weights.read_text() == edited
    assert redone("ensemble.hidden=16 hypotheses=5 source_aware=true") == {"source_model", "tuple.run"}
    assert "&lt;b&gt;Mine" in Path("out/report.html").read_text()


def test_the_tables_name_differing_settings_and_drop_the_results_of_an_earlier_model(cslm, mine):
    cslm(f"{MINE} iterations=0")
    cslm(f"{MINE} iterations=0 kind=phrase hypotheses=5")
    assert Path("out/tables.txt").read_text().endswith("The systems differ in: hypotheses.\n")
    cslm(f"{MINE} iterations=0 kind=phrase hypotheses=5 ensemble.hidden=8")
    assert "Mine tuple" not in Path("out/tables.txt").read_text()


def test_an_interrupted_experiment_continues(cslm, mine, monkeypatch):
    def interrupt(*arguments, **keys):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("rescoring.jobs.translate.translate", interrupt)
        assert cslm.attempt(f"{MINE} kind=phrase").status == 130
    assert set(cslm.figures(f"{MINE} kind=phrase")["seconds"]) == {
        "phrase.dev.nbest",
        "phrase.test.nbest",
        "phrase.run",
    }


def test_a_sweep_over_corpora_and_kinds_fills_one_folder(cslm, mine):
    outcome = cslm(f"{MINE} -m kind=phrase,tuple iterations=0".replace("=mine", "=mine,sample"))
    assert outcome.err.count("model: making it") == 2
    assert [path.name for path in Path().glob("out*")] == ["out"]
    assert Path("out/tables.txt").read_text().count("mWER, ") == 8


def test_the_papers_settings_with_several_references(cslm, mine):
    for part in ("dev", "test"):
        shutil.copy(mine / f"{part}.en", mine / f"{part}.other")
    figures = cslm.figures(f"{MINE} setup=paper monotone_phrases=[xx] data.refs=[en,other]")
    phrase, tuples = figures["phrase"]["settings"], figures["tuple"]["settings"]
    assert (phrase["distortion_limit"], tuples["distortion_limit"], tuples["jump_limit"]) == (0, 5, 3)
    assert (phrase["method"], phrase["ensemble.activation"], phrase["ignore_case"]) == (
        "simplex",
        "tanh",
        True,
    )
    rescored = Path("out/mine/phrase.run/test.rescored").read_text()
    assert "OOVReplacedLM0=" in rescored and "Distortion0= -" not in rescored


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("", "tatoeba-it-en"),
        (
            "data=klingon",
            "(choose fisher-es-en, sample, tanaka-ja-en, tatoeba-ar-en, tatoeba-it-en, tatoeba-zh-en)",
        ),
        (
            "data=tatoeba-it-en",
            "put train.it, compressed or not, in DIR/tatoeba-it-en, and give data.root=DIR",
        ),
        ("data=tatoeba-it-en data.root=model", "in model/tatoeba-it-en"),
        ("data=sample out=model", "model: exists and holds other files"),
        ("data=sample kind=tree", "kind=tree"),
        ("data=sample method=guess", "method=guess"),
        ("data=sample data.name=../up", "data.name=../up"),
    ],
)
def test_mistakes_are_found_before_any_work(cslm, keys, cause):
    assert cause in cslm.refusal(f"{QUICK} {keys}")

import json
import shutil
from pathlib import Path

import pytest

LISTS = "dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest restarts=2"
SYSTEMS = ("first_pass", "control", "rescored", "cheating_lm", "oracle")


def test_run_trains_and_reports_what_the_single_commands_confirm(cslm):
    results = cslm.figures(f"run train.text=train.txt {LISTS} test.refs=test.txt out=run {cslm.tiny}")
    bleu = {system: results["dev"][system]["bleu"] for system in SYSTEMS}
    assert bleu["first_pass"] <= bleu["control"] < bleu["rescored"] <= bleu["cheating_lm"] <= bleu["oracle"]
    page = Path("run/report.html").read_text()
    assert f"{results['test']['rescored']['bleu']:.2f}" in page and page.count("stroke-dasharray") == 2

    reranks = {
        "first_pass": "nbest=test.nbest",
        "control": "nbest=test.nbest weights=run/control.json",
        "rescored": "nbest=run/test.rescored weights=run/weights.json",
    }
    for system, keys in reranks.items():
        cslm(f"rerank {keys} out=best")
        if system == "control":
            shutil.copy("best", "control")
        figures = cslm.figures("evaluate hyp=best refs=test.txt")
        assert results["test"][system] == pytest.approx(
            {name: figures[name] for name in figures["intervals"]}
        )
        assert results["test"]["intervals"][system] == figures["intervals"]
    compared = cslm.figures("evaluate hyp=best refs=test.txt baseline=control")
    assert results["test"]["significance"] == compared["significance"]

    Path("run").rename("moved")
    cslm("rerank nbest=test.nbest run=moved out=again memory=1")
    assert Path("again").read_text() == Path("best").read_text() == Path("moved/test.best").read_text()


@pytest.mark.parametrize("keys", ["replace=LM0", "members=true", "lowercase=true metric=wer"])
def test_a_finished_run_remembers_how_it_scored(cslm, keys):
    table = cslm(f"run model=model {LISTS} out=run {keys}").out
    assert table.startswith("dev") and "95% interval" in table and "test" not in table
    cslm("rerank nbest=test.nbest run=run out=again")
    assert Path("again").read_text() == Path("run/test.best").read_text()


def test_a_replaced_score_does_not_return_through_the_total(cslm):
    cslm(f"run model=model {LISTS} out=run replace=LM0")
    assert json.loads(Path("run/weights.json").read_text())["total"] == 0


def test_a_run_follows_its_model_when_both_move_and_refuses_a_changed_one(cslm):
    cslm(f"run model=model {LISTS} out=run")
    Path("elsewhere").mkdir()
    for name in ("model", "run"):
        shutil.move(name, "elsewhere")
    cslm("rerank nbest=test.nbest run=elsewhere/run out=best")
    cslm(f"train train.text=dev.txt dev.text=dev.txt out=elsewhere/model {cslm.tiny}")
    assert "has changed" in cslm.refusal("rerank nbest=test.nbest run=elsewhere/run out=best")


def test_a_run_replaces_an_earlier_one_but_not_the_users_files(cslm):
    for _ in range(2):
        cslm(f"run model=model {LISTS} out=run")
    shutil.copytree("model", "run/model")
    assert "holds other files" in cslm.refusal(f"run model=model {LISTS} out=run")
    shutil.rmtree("run/model")
    Path("run/notes.txt").write_text("mine")
    assert "holds other files" in cslm.refusal(f"run model=model {LISTS} out=run")


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"version": 3}, "upgrade cslm"), ({"scoring": 3}, "damaged"), ({"format": ""}, "damaged")],
)
def test_a_damaged_or_newer_run_is_refused(cslm, change, cause):
    cslm(f"run model=model {LISTS} out=run")
    manifest = Path("run/run.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    assert cause in cslm.refusal("rerank nbest=test.nbest run=run out=best")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("test.refs=train.txt", "has 500 lines, but there are 40"),
        ("replace=LM9", "it has Acoustic0, LM0, Words0"),
        ("metric=nope", "one of bleu"),
        ("method=nope", "one of mert"),
        ("tokenize=nope", "nope"),
        ("model=model", "would be ignored"),
        ("test.nbest=other", "give lists from one decoder"),
    ],
)
def test_mistakes_are_found_before_training(cslm, keys, cause):
    Path("other").write_text("0 ||| a ||| LM0= 1 ||| 1\n")
    assert cause in cslm.refusal(f"run train.text=train.txt {LISTS} out=run {keys}")


def test_run_trains_in_the_case_that_it_scores_and_without_sentence_names(cslm):
    Path("upper.txt").write_text(Path("train.txt").read_text().upper())
    for name in ("dev.txt", "dev.nbest"):
        lines = Path(name).read_text().splitlines(keepends=True)
        named = (f"utt{line}" if name == "dev.nbest" else f"utt{n} {line}" for n, line in enumerate(lines))
        Path(name).write_text("".join(named))
    cslm(f"run train.text=upper.txt {LISTS} out=run lowercase=true {cslm.tiny}")
    ours, plain = (json.loads(Path(folder, "model.json").read_text()) for folder in ("run/model", "model"))
    assert ours == plain | {"units": plain["units"] | {"lowercase": True}}
    assert "ensemble= would be ignored" in cslm.refusal(f"run model=model {LISTS} out=other ensemble=paper")


def test_a_run_tells_its_models_perplexity_and_settings_and_where_its_results_are(cslm):
    said = cslm(f"run train.text=train.txt {LISTS} {cslm.tiny} out=run").err
    found = cslm.figures("perplexity model=run/model text=dev.txt")["mixture"]["without_unknown"]
    page = Path("run/report.html").read_text()
    assert all(f"dev perplexity {found:.2f}, against" in text for text in (said, page))
    assert "run/report.html" in said and "ensemble.hidden" in page
    assert "such as run/model" in cslm.refusal("score model=run text=dev.txt")
    assert "'ensemble.epochs'" in cslm.refusal(f"run {LISTS} epochs=2 out=run")

"""Searches by Hydra's Optuna sweeper, and the dev objectives that they follow."""

import re
from pathlib import Path
from statistics import median

import pytest
import yaml

from rescoring.cli.commands import run, train, tune
from tests.rescoring.cli.sweeps.test_sweeps import failures, read_json, table

pytest.importorskip("hydra_plugins.hydra_optuna_sweeper")

SEARCH = "-m hydra/sweeper=optuna hydra.sweeper.sampler.seed=0 hydra.sweep.dir=logs threads=1"
TRAIN = "train train.text=train.txt dev.text=dev.txt out=m/model"
TUNE = "tune nbest=dev.nbest refs=dev.txt restarts=0 out=w"
RUN = "run model=model dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest test.refs=test.txt out=r"


def record():
    return yaml.safe_load(Path("logs/optimization_results.yaml").read_text())


def best_job(stdout):
    return re.search(r"^best job: (.*), with (.*) ([\d.]+): ", stdout, re.MULTILINE).groups()


def test_a_search_over_an_ensemble_survives_a_failed_trial_and_names_its_best_job(cslm):
    space = "ensemble.hidden=0,8,16 ensemble.learning_rate=tag(log,interval(0.001,0.1))"
    small = "ensemble=fast ensemble.projections=[8,12] ensemble.epochs=1 hydra.sweeper.n_trials=5"
    _, out, err = cslm(f"{TRAIN} {SEARCH} {small} {space}")
    rows = table(out)[1:]
    worked = [row for row in rows if "failed" not in row]
    assert len(rows) == 5 and len(failures(err)) == len(rows) - len(worked) > 0
    assert {row[-1] for row in worked} == set(map(str, Path("m").iterdir())) and len(worked) > 1
    model, objective, figure = best_job(out)
    assert objective == "dev perplexity" and float(figure) == min(float(row[2]) for row in worked)
    measured = cslm.figures("perplexity text=dev.txt", f"model={model}")["mixture"]["without_unknown"]
    assert record()["best_value"] == pytest.approx(measured, rel=1e-4)


@pytest.mark.parametrize(("metric", "best"), [("bleu", max), ("wer", min)])
def test_the_sampler_climbs_in_the_metrics_direction_on_dev_and_not_on_test(cslm, monkeypatch, metric, best):
    tried = []

    def execute(options):
        tried.append(scale := options.posterior_scale)
        dev, test = ({"rescored": {metric: score}} for score in (scale, 100 - scale))
        return {"metric": metric, "dev": dev, "test": test}

    monkeypatch.setattr(run, "execute", execute)
    sampler = "hydra.sweeper.n_trials=10 hydra.sweeper.sampler.n_startup_trials=4"
    out = cslm(f"{RUN} {SEARCH} {sampler} metric={metric} posterior_scale=interval(1,99)").out
    assert record()["best_params"] == {"posterior_scale": best(tried)}
    assert best_job(out)[1:] == (f"dev {metric.upper()}", f"{best(tried):.2f}")
    drawn, chosen = median(tried[:4]), median(tried[4:])
    assert best(drawn, chosen) == chosen


@pytest.mark.parametrize("launcher", ["", "launcher=joblib hydra.launcher.n_jobs=2"])
def test_a_search_of_tune_finds_the_lists_metric_and_repeats_no_job(cslm, launcher):
    space = "stabilize=true,false hydra.sweeper.n_trials=6 report=figures.json"
    _, out, err = cslm(f"{TUNE} {SEARCH} {space} {launcher}")
    tuned = [read_json(path)["tuned"] for path in Path().glob("figures.*.json")]
    assert "will maximize dev BLEU" in err and err.count("not run again") == 4
    assert len(set(tuned)) == len(table(out)[1:]) == 2 and record()["best_value"] == max(tuned)


def test_a_search_of_run_is_told_the_rescored_dev_score(cslm):
    space = "metric=wer restarts=0 seed=range(0,99) hydra.sweeper.n_trials=1 report=r/figures.json"
    folder, *_ = best_job(cslm(f"{RUN} {SEARCH} {space}").out)
    figures = read_json(Path(folder, "figures.json"))
    assert record()["best_value"] == figures["dev"]["rescored"]["wer"] != figures["test"]["rescored"]["wer"]


def fake_training(monkeypatch, perplexity, unknown_words=lambda options: 0):
    def execute(options):
        return {"mixture": {"without_unknown": perplexity(options)}, "unknown_words": unknown_words(options)}

    monkeypatch.setattr(train, "execute", execute)


def test_a_crash_and_a_diverged_trial_are_never_best(cslm, monkeypatch):
    fake_training(monkeypatch, lambda options: [float("nan"), 7.0, 9.0][options.seed])
    _, out, err = cslm(f"{TRAIN} {SEARCH} hydra.sweeper.n_trials=10 seed=0,1,2,3")
    assert {row[0] for row in table(out)[1:]} == set("0123") and "IndexError" in failures(err)[0]
    assert best_job(out) == ("m/model.seed=1", "dev perplexity", "7.00") and record()["best_value"] == 7


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("seed=8,9", "every trial failed"),
        ("seed=0,9 hydra.sweeper.max_failure_rate=0", "more trials failed than"),
        ("seed=0,1", "differ in which of dev's words they know"),
    ],
)
def test_a_search_that_cannot_go_on_says_why(cslm, monkeypatch, arguments, cause):
    fake_training(monkeypatch, lambda options: [5.0, 7.0][options.seed], lambda options: options.seed)
    status, _, err = cslm.attempt(f"{TRAIN} {SEARCH} hydra.sweeper.n_trials=4 {arguments}")
    assert status == 1 and cause in failures(err)[-1] and "Traceback" not in err


def test_a_search_ends_at_once_if_its_device_is_absent(cslm):
    status, _, err = cslm.attempt(f"{TUNE} {SEARCH} device=cuda:99 seed=range(0,99)")
    assert status == 1 and len(failures(err)) == 3 and "its device" in failures(err)[-1]


def test_a_typed_helper_key_and_typed_params_are_searched(cslm, monkeypatch):
    fake_training(monkeypatch, lambda options: float(options.seed))
    line = f"{TRAIN} {SEARCH} hydra.sweeper.n_trials=3"
    for space in ("seed=${n} +n=int(interval(2,9))", "+hydra.sweeper.params.seed='range(2,9)'"):
        cslm(f"{line} {space}")
        assert list(record()["best_params"].values()) == [record()["best_value"]]


def test_a_stored_study_goes_on_only_with_its_own_objective(cslm, monkeypatch):
    monkeypatch.setattr(tune, "execute", lambda options: {"metric": options.metric, "tuned": options.seed})
    line = f"{TUNE} {SEARCH} seed=range(1,99) hydra.sweeper.storage=sqlite:///s.db hydra.sweeper.study_name=s"
    cslm(f"{line} metric=bleu hydra.sweeper.n_trials=2")
    first = record()
    again = cslm(f"{line} metric=bleu hydra.sweeper.n_trials=1")
    assert f"Best parameters: {first['best_params']}" in again.err and record() == first
    for metric, cause in {"wer": "direction", "chrf": "optimises bleu"}.items():
        assert cause in failures(cslm.attempt(f"{line} metric={metric}").err)[0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rerank nbest=test.nbest out=b seed=0,1", "has no dev objective"),
        (f"{TUNE} hydra.sweeper=optuna", "with slashes"),
        (f"{TUNE} seed=uniform(0,9)", "no uniform()"),
        (TUNE, "nothing to choose"),
        (f"{TUNE} metric=bleu,wer", "changes what is measured"),
        (f"{TUNE} seed=interval(0,9)", "int(interval("),
        (f"{TUNE} seed=0,1 hydra.sweeper.direction=minimize", "more is better"),
        (f"{TUNE} seed=0,1 hydra.sweeper.n_trials=0", "must be 1 or more"),
        (f"{TUNE} seed=0,1 nbest=absent", "no such file"),
    ],
)
def test_a_mistake_in_a_search_starts_no_job(cslm, line, cause):
    assert cause in cslm.refusal(f"{line} {SEARCH}")


def test_a_grid_names_its_best_job_only_if_the_trials_are_measured_alike(cslm, monkeypatch):
    monkeypatch.setattr(tune, "execute", lambda options: {"metric": "wer", "tuned": options.seed})
    assert best_job(cslm(f"{TUNE} -m seed=5,2,7").out) == ("w.seed=2", "dev WER", "2")
    assert "differ in refs=" in cslm(f"{TUNE} -m refs=dev.txt,test.txt").out
    assert "differ in their references" in cslm("tune -m nbest=dev.nbest,test.nbest out=w").out

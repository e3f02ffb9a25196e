"""Sweeps and shards, with the jobs run one after another."""

import gzip
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from rescoring.cli import COMMANDS
from rescoring.cli.commands import evaluate, rescore, run, tune
from rescoring.cli.sweeps.names import distinct_paths
from rescoring.cli.sweeps.plot import dot_plot
from rescoring.cli.sweeps.scratch import JobOutcome
from rescoring.cli.sweeps.summary import main_figures

TUNE = "tune nbest=dev.nbest refs=dev.txt restarts=0"
RESCORE = "rescore nbest=test.nbest model=model threads=1"
SVG = "{http://www.w3.org/2000/svg}"


def table(stdout):
    return [line.split() for line in stdout.split("\n\n")[-1].splitlines()]


def failures(stderr):
    return [line for line in stderr.splitlines() if line.startswith("cslm: ")]


def read_json(path):
    return json.loads(Path(path).read_text())


def test_each_job_has_the_output_and_the_stdout_of_a_run_by_itself(cslm):
    before = set(Path().iterdir())
    swept = cslm(f"{TUNE} -m metric=bleu,wer out=w.json report=r.json").out
    assert {path.name for path in set(Path().iterdir()) - before} == {
        f"{stem}.metric={metric}.json" for stem in "wr" for metric in ("bleu", "wer")
    }
    assert table(swept)[0] == ["metric", "first", "pass", "tuned", "seconds", "output"]
    for metric, row in zip(("bleu", "wer"), table(swept)[1:], strict=True):
        alone = cslm(f"{TUNE} metric={metric} out=alone.json report=alone.report").out
        assert f"# metric={metric}\n{alone}\n" in swept
        assert read_json(f"w.metric={metric}.json") == read_json("alone.json")
        figures = read_json("alone.report")
        assert read_json(f"r.metric={metric}.json")["tuned"] == figures["tuned"]
        assert row[:3] == [metric, f"{figures['first_pass']:.2f}", f"{figures['tuned']:.2f}"]
        assert row[4] == f"w.metric={metric}.json"


@pytest.mark.parametrize(
    ("line", "column"),
    [
        ("perplexity model=model text=dev.txt,test.txt", "perplexity without unknown"),
        ("score model=model text=dev.txt,test.txt", "log probability 0"),
        ("rescore model=model nbest=dev.nbest,test.nbest out=new", "hypotheses"),
        ("rerank nbest=dev.nbest,test.nbest out=new", "changed"),
        ("evaluate hyp=dev.txt refs=dev.txt,test.txt", "WER"),
        (
            "run model=model dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest out=new "
            "restarts=0 metric=bleu,wer",
            "dev WER",
        ),
    ],
)
def test_commands_show_their_main_figures(cslm, line, column):
    header, *rows = cslm(f"{line} threads=1 -m").out.split("\n\n")[-1].splitlines()
    assert column in header and len(rows) == 2 and "failed" not in "".join(rows)


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("launcher", ["joblib", "local", "slurm"])
def test_every_launcher_composes_with_every_command(cslm, name, launcher):
    assert (
        "hydra_plugins"
        in cslm(f"{cslm.composable(name)} launcher={launcher} --cfg hydra -p hydra.launcher").out
    )


@pytest.mark.parametrize(
    ("metric", "titles"), [("bleu", "BLEU WER"), ("wer", "WER BLEU"), ("chrf", "chrF BLEU WER")]
)
def test_a_runs_own_metric_comes_first(metric, titles):
    part = {"rescored": {"bleu": 1, "chrf": 2, "wer": 3}}
    shown = main_figures([JobOutcome({"metric": metric, "dev": part, "test": part})])
    assert list(shown)[:-1] == [f"{name} {title}" for name in ("dev", "test") for title in titles.split()]


def test_now_is_one_time_for_the_whole_sweep(cslm):
    cslm("rerank -m nbest=test.nbest seed=0,1 out=at${now:%f}/best")
    assert len(list(Path().glob("at*"))) == 1


def test_figures_of_a_new_shape_give_their_outermost_numbers():
    figures = {"name": "x", "ok": True, "cost": 1.5, "parts": {"a": 2}, "seconds": {"all": 9}}
    outcomes = [JobOutcome(figures, 3.0), JobOutcome(failure="no"), JobOutcome({"lines": 7}, 4.0)]
    assert main_figures(outcomes) == {
        "cost": [1.5, None, None],
        "lines": [None, None, 7],
        "seconds": [3.0, None, 4.0],
    }


@pytest.mark.parametrize(
    ("path", "key", "values", "expected"),
    [
        ("model", "ensemble.hidden", ["8", "16"], ["model.hidden=8", "model.hidden=16"]),
        ("a/b.nbest.gz", "seed", ["0", "1"], ["a/b.seed=0.nbest.gz", "a/b.seed=1.nbest.gz"]),
        ("b.XZ", "rate", ["0.1", "-1"], ["b.rate=0.1.XZ", "b.rate=-1.XZ"]),
        ("m", "sizes", ["[8]", "[8,16]"], ["m.sizes=8", "m.sizes=8_16"]),
        ("o", "text", ["/x/dé v", "/x/test/"], ["o.text=dé_v", "o.text=test"]),
        ("o", "text", ["../x/dev", "y/dev"], ["o.text=.._x_dev", "o.text=y_dev"]),
        ("o", "text", ["a b", "A,b"], ["o.text=a_b.0", "o.text=A_b.1"]),
        ("o", "k", ["é" * 99 + "a", "é" * 99 + "b"], [f"o.k={'é' * 59}.{number}" for number in (0, 1)]),
        ("/dev/null", "seed", ["0", "1"], ["/dev/null", "/dev/null"]),
    ],
)
def test_shared_outputs_are_named_by_their_values(path, key, values, expected):
    paths = distinct_paths([Path(path)] * 2, [{"same": "1", key: value} for value in values])
    assert list(map(str, paths)) == expected


def test_interpolated_outputs_gain_only_what_still_tells_them_apart(cslm):
    cslm("rerank -m nbest=test.nbest seed=0,1 out=a${seed} report=r${hydra:job.num}")
    cslm("rerank -m nbest=test.nbest seed=0,1 memory=64,128 out=b${seed}.gz")
    assert {path.name for path in Path().glob("[abr][01]*")} == {
        *("a0", "a1", "r0", "r1"),
        *(f"b{seed}.memory={memory}.gz" for seed in (0, 1) for memory in (64, 128)),
    }
    assert gzip.decompress(Path("b1.memory=64.gz").read_bytes()) == Path("a0").read_bytes()


def test_a_repeated_value_is_run_once(cslm):
    _, out, err = cslm("evaluate -m hyp=dev.txt refs=dev.txt seed=0,1,0")
    assert [row[0] for row in table(out)[1:]] == ["0", "1"]
    assert err.count("seed=0") == 1 and "job 2 of 2" in err


def test_every_failed_job_has_one_line_and_the_others_go_on(cslm):
    status, out, err = cslm.attempt("rerank -m nbest=absent,test.nbest seed=x,1 out=best")
    lines = failures(err)
    assert status == 1 and "Traceback" not in err and len(lines) == 3
    assert lines[0].startswith("cslm: nbest=absent seed=x: seed: Value 'x'")
    assert lines[1].startswith("cslm: nbest=test.nbest seed=x: seed: Value 'x'")
    assert lines[2] == "cslm: nbest=absent seed=1: absent: no such file or folder; check nbest="
    assert [row[2] == "failed" for row in table(out)[1:]] == [True, True, True, False]
    assert [path.name for path in Path().glob("best*")] == ["best.nbest=test.nbest.seed=1"]
    assert not list(Path().glob(".*"))


def test_a_fault_keeps_its_traceback_beside_the_output(cslm, monkeypatch):
    monkeypatch.setattr(evaluate, "execute", lambda config: {"wer": 1 / config.seed})
    Path("results").mkdir()
    status, out, err = cslm.attempt("evaluate -m hyp=dev.txt refs=dev.txt seed=0,4 report=results/new/r")
    (kept,) = Path("results").absolute().glob(".cslm-jobs-*/0")
    assert failures(err) == [f"cslm: seed=0: ZeroDivisionError: division by zero; its logs are in {kept}"]
    assert status == 1 and table(out)[2][:2] == ["4", "0.25"]
    assert "1 / config.seed" in (kept / "traceback").read_text()


def test_a_named_folder_keeps_the_logs_of_each_sweep(cslm):
    for _ in range(2):
        cslm("evaluate -m hyp=dev.txt refs=dev.txt seed=0,1", "hydra.sweep.dir=é, logs")
    assert ["BLEU" in path.read_text() for path in Path("é, logs").glob("*/*/stdout")] == [True] * 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-m seed=0,1", "needs out="),
        ("out=w summary=plot.svg", "add -m"),
        ("-m out=w seed=0,1 summary=plot.png", "end its name with .svg"),
        ("-m out=w seed=0,1 summary=${seed}.svg", "one file for the whole sweep"),
        ("-m out=w seed=0,1 summary=dev.txt/plot.svg", "cannot be written"),
        ("-m out=w seed=range(0,0)", "has no values"),
        ("-m out=w seed=interval(0,1)", "add hydra/sweeper=optuna"),
        ("-m out=w launcher=cloud", "choose joblib, local, slurm"),
        ("-m out=w launcher=joblib,local", "cannot be swept"),
        ("-m out=w launcher=joblib hydra.launcher.n_jobs=0", "must be 1 or more"),
        ("-m out=w hydra.sweep.dir=dev.txt/logs", "logs cannot be written"),
        ("out=w sweep=sizes", "ensemble"),
        ("out=w --config-dir absent", "no such folder"),
    ],
)
def test_a_mistake_in_the_whole_sweep_starts_no_job(cslm, arguments, cause):
    assert cause in cslm.refusal(f"{TUNE} {arguments}")


def test_the_plot_places_the_figures_and_keeps_text_as_text(cslm):
    odd = "<b>&\x01é"
    cslm("rerank nbest=test.nbest", f"out={odd}")
    errors = cslm.figures("evaluate refs=test.txt", f"hyp={odd}")["wer"]
    worst = cslm.figures("evaluate refs=test.txt hyp=dev.txt")["wer"]
    cslm.attempt("evaluate -m refs=test.txt summary=plot.svg", f"hyp=test.txt,{odd},absent,dev.txt")
    plot = ElementTree.parse("plot.svg").getroot()
    texts = {text.text for text in plot.iter(f"{SVG}text")}
    assert {"<b>&\ufffdé", "absent", "WER", f"{errors:.2f}"} <= texts
    assert not {"b", "script"} & {shape.tag.removeprefix(SVG) for shape in plot.iter()}
    low, middle, high = (float(dot.get("x")) for dot in list(plot.iter(f"{SVG}use"))[3:6])
    assert (middle - low) / (high - low) == pytest.approx(errors / worst, abs=0.002)


def test_the_plot_takes_any_values_and_is_the_same_each_time(recwarn):
    values = ["$x^2$", r"\frac{$", "日本語", "a\nb"]
    arguments = "cslm tune", {"seconds": values}, {"seconds": [1.0, float("nan"), None, float("inf")]}
    texts = [text.text for text in ElementTree.fromstring(dot_plot(*arguments)).iter(f"{SVG}text")]
    assert {*values[:3], "a\ufffdb", "nan", "inf", "-"} <= set(texts) and texts.count("seconds") == 2
    assert dot_plot(*arguments) == dot_plot(*arguments) and not recwarn


def test_the_example_searches_network_sizes(cslm):
    train = "train sweep=sizes train.text=train.txt dev.text=dev.txt out=sizes/model report=sizes/r.json"
    small = "ensemble=fast ensemble.projections=[8] ensemble.epochs=1 threads=1"
    rows = table(cslm(f"{train} {small}").out)[1:]
    assert [row[0] for row in rows] == ["160", "320", "640"]
    for hidden, perplexity, *_, out in rows:
        assert out == f"sizes/model.hidden={hidden}" and Path(out, "model.json").exists()
        assert perplexity == f"{read_json(f'sizes/r.hidden={hidden}.json')['mixture']['without_unknown']:.2f}"


def test_users_add_their_own_config_files(cslm):
    files = {
        "sweep/metrics.yaml": "hydra: {sweeper: {params: {metric: 'bleu,wer'}}}",
        "launcher/single.yaml": "defaults: [joblib, _self_]\nhydra: {launcher: {n_jobs: 1}}",
        "data/dev.yaml": "nbest: dev.nbest\nrefs: dev.txt\nrestarts: 0",
        "data/typo.yaml": "nbets: dev.nbest",
        "data/broken.yaml": "nbest: [",
    }
    for name, text in files.items():
        Path("my, é", name).parent.mkdir(parents=True, exist_ok=True)
        Path("my, é", name).write_text(f"# @package _global_\n{text}\n")
    out = cslm("tune data=dev sweep=metrics launcher=single out=w", "--config-dir", "my, é").out
    assert [row[-1] for row in table(out)[1:]] == ["w.metric=bleu", "w.metric=wer"]
    assert "In 'data/typo': Key 'nbets'" in cslm.refusal("tune data=typo", "--config-dir=my, é")
    assert "broken.yaml" in cslm.refusal("tune data=broken", "--config-dir=my, é")


def test_shards_look_like_one_run(cslm, monkeypatch):
    def execute(config):
        print("part", config.shard, "of", config.out)
        return {"merged_by": config.shard} if config.shard == 1 else None

    monkeypatch.setattr(rescore, "execute", execute)
    assert cslm(f"{RESCORE} shards=3 out=o${{hydra:job.num}}").out == "part 1 of o0\n"
    assert cslm(f"{RESCORE} -m shards=3 shard=0,1,2 out=o").out == "part 1 of o\n"
    cslm(f"{RESCORE} shards=3 shard=2 out=o report=none")
    assert not Path("none").exists()


def test_shards_inside_a_sweep_merge_to_each_runs_output(cslm):
    cslm(f"{RESCORE} out=whole")
    rows = table(cslm(f"{RESCORE} -m shards=1,3 out=o report=r").out)[1:]
    assert [(row[0], row[-1]) for row in rows] == [("1", "o.shards=1"), ("3", "o.shards=3")]
    assert Path("o.shards=3").read_bytes() == Path("whole").read_bytes()
    assert read_json("r.shards=3")["hypotheses"] == len(Path("whole").read_text().splitlines())


def test_a_mistake_that_every_shard_finds_is_told_once(cslm):
    status, out, err = cslm.attempt("rescore nbest=absent model=model out=o shards=3")
    assert (status, out, failures(err)) == (1, "", ["cslm: absent: no such file or folder; check nbest="])


def test_one_failed_shard_fails_the_run(cslm, monkeypatch):
    monkeypatch.setattr(rescore, "execute", lambda config: [None, None][config.shard])
    status, _, err = cslm.attempt(f"{RESCORE} shards=3 out=o report=r")
    (line,) = failures(err)
    assert status == 1 and line.startswith("cslm: shard=2: IndexError") and not Path("r").exists()


def verdict(stdout):
    return stdout.split("\n\n")[-2].splitlines()


@pytest.mark.parametrize(("metric", "scores"), [("bleu", [31, 32, 32]), ("wer", [29, 28, 28])])
def test_a_tie_for_the_best_job_is_named(cslm, monkeypatch, metric, scores):
    figures = {"metric": metric, "first_pass": 30.0}
    monkeypatch.setattr(tune, "execute", lambda options: figures | {"tuned": float(scores[options.seed])})
    best = f"best job: w.seed=1, with dev {metric.upper()} {scores[1]}.00: seed=1"
    assert verdict(cslm(f"{TUNE} -m out=w seed=0,1").out) == [best]
    assert verdict(cslm(f"{TUNE} -m out=w seed=0,1,2").out) == [
        best,
        "it ties with 1 other job, so dev does not tell which of them is better",
    ]


@pytest.mark.parametrize(
    ("metric", "control", "gains"),
    [("bleu", 1.0, True), ("bleu", 2.0, False), ("wer", 2.0, True), ("wer", 0.5, False)],
)
def test_a_best_run_that_does_not_beat_its_control_is_named(cslm, monkeypatch, metric, control, gains):
    def execute(options):
        return {"metric": metric, "dev": {"control": {metric: control}, "rescored": {metric: options.seed}}}

    monkeypatch.setattr(run, "execute", execute)
    line = "run -m model=model dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest out=r seed=1,2"
    doubt = f"it does no better than its control, which has dev {metric.upper()} {control:.2f}"
    assert verdict(cslm(line).out)[1:] == ([] if gains else [doubt])


def test_the_best_stabilised_job_is_named_beside_one_that_fits_dev_freely(cslm, monkeypatch):
    def execute(options):
        return {"metric": "bleu", "first_pass": 0.0, "tuned": options.seed + 10.0 * (not options.stabilize)}

    monkeypatch.setattr(tune, "execute", execute)
    best, doubt, stable = verdict(cslm(f"{TUNE} -m out=w stabilize=true,false seed=1,2").out)
    assert best.endswith("12.00: stabilize=false seed=2") and "often not on new lists" in doubt
    assert stable.startswith("best with stabilize=true: ") and stable.endswith("2.00: stabilize=true seed=2")
    assert len(verdict(cslm(f"{TUNE} -m out=w stabilize=false seed=1,2").out)) == 1


def test_a_misspelt_value_is_reported_before_any_job_runs(cslm):
    status, _, err = cslm.attempt(f"{TUNE} -m out=w method=mert,pro")
    assert status == 1 and err.index("method=pro: there is no such choice") < err.index("job 1 of 1")


@pytest.mark.parametrize("name", ["best", "in/best.txt", "best.txt.gz", "a.b.txt"])
def test_the_name_that_a_sweep_was_given_leads_to_its_outputs(cslm, name):
    cslm(f"rerank -m nbest=test.nbest seed=0,1 out={name}")
    first = distinct_paths([Path(name)] * 2, [{"seed": "0"}, {"seed": "1"}])[0]
    assert f"one of a sweep's outputs, such as {first}\n" in cslm.refusal(
        f"evaluate hyp={name} refs=test.txt"
    )

"""A user's own primary config, as Hydra's --config-name, --config-dir and --config-path give it."""

from pathlib import Path

import pytest
import yaml

pytestmark = pytest.mark.filterwarnings("error::UserWarning:rescoring")  # as of Hydra's deprecations

TUNING = "nbest: dev.nbest\nrefs: dev.txt\nrestarts: 0\nmetric: wer\nout: weights\n"


def save(name, text, encoding="utf-8", newline="\n"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding, newline=newline)


def composed(cslm, line):
    return yaml.safe_load(cslm(f"{line} --cfg job").out)


@pytest.mark.parametrize(
    ("file", "flags"),
    [
        ("mine/own.yaml", "--config-dir mine --config-name own"),
        ("mine/tune.yaml", "-cn tune.yaml -cd=mine"),
        ("mine/own.yaml", "--config-path mine --config-name=own"),
        ("mine/config.yaml", "--config-path mine"),
        ("mine/own.yaml", "--config-name mine/own.yaml"),
        ("own.yaml", "--config-name own"),
    ],
)
def test_a_primary_config_does_what_the_typed_keys_do(cslm, file, flags):
    save(file, TUNING)
    typed = cslm("tune nbest=dev.nbest refs=dev.txt restarts=0 metric=wer out=typed").out
    before = set(Path().iterdir())
    assert cslm(f"tune seed=0 {flags} threads=1").out == typed
    assert set(Path().iterdir()) - before == {Path("weights")}


@pytest.mark.parametrize("name", ["run", "punctuate", "experiment"])
def test_the_shown_settings_are_a_primary_config(cslm, name):
    shown = cslm(f"{cslm.composable(name)} seed=3 --cfg job").out
    save("saved.yaml", shown)
    assert cslm(f"{cslm.composable(name)} --config-name saved --cfg job").out == shown


@pytest.mark.parametrize("choice", ["ensemble: fast", "override ensemble: fast", "train\n  - ensemble: fast"])
def test_typed_keys_beat_the_file_which_beats_its_preset(cslm, choice):
    save("own.yaml", f"defaults:\n  - {choice}\nensemble: {{hidden: 8, epochs: 2}}\n")
    expected = composed(cslm, "train ensemble=fast ensemble.hidden=8 ensemble.epochs=3")
    assert composed(cslm, "train -cn own ensemble.epochs=3") == expected
    expected = composed(cslm, "train ensemble=paper ensemble.hidden=8 ensemble.epochs=2")
    assert composed(cslm, "train -cn own ensemble=paper") == expected


def test_a_file_may_choose_a_preset_as_the_command_line_does(cslm):
    save("own.yaml", "ensemble: fast\nlauncher: slurm\n")
    assert composed(cslm, "train -cn own") == composed(cslm, "train ensemble=fast")
    assert "SlurmLauncher" in cslm("train -cn own --cfg hydra -p hydra.launcher").out


def test_a_primary_config_has_groups_and_a_sweep_that_reach_other_processes(cslm):
    sweep = "hydra: {mode: MULTIRUN, sweeper: {params: {nbest: 'dev.nbest,test.nbest'}}}"
    save("mine/own.yaml", f"defaults: [_self_, place: here, launcher: joblib]\n{sweep}\n")
    for place in ("here", "there"):
        save(f"mine/place/{place}.yaml", f"# @package _global_\nout: {place}\n")
    cslm("rerank -cd mine -cn own place=there hydra.launcher.n_jobs=2")
    assert {path.name for path in Path().glob("*here*")} == {
        "there.nbest=dev.nbest",
        "there.nbest=test.nbest",
    }


def test_a_folder_beside_the_config_is_not_taken_for_a_group(cslm):
    save("own.yaml", "text: dev.txt\n")
    assert cslm("perplexity -cn own model=model").out == cslm("perplexity model=model text=dev.txt").out


def test_helper_keys_serve_interpolations_and_can_be_typed_and_swept(cslm):
    save("mine/paths/here.yaml", "root: .\nlist: ${.root}/test.nbest\n")
    save("mine/part/dev.yaml", "# @package _global_\nstem: dev\nnbest: ${stem}.nbest\n")
    # `data` is also the name of one of cslm's own groups.
    save("mine/own.yaml", "defaults: [paths: here]\ndata: a\nnbest: ${paths.list}\nout: best/${data}\n")
    for typed in ("", "data=b paths.root=../work", "-m data=c,d", "+part=dev stem=test out=best/e"):
        cslm(f"rerank -cd mine -cn own {typed}")
    cslm("rerank +to.folder=best +name=f out=${to.folder}/${name} nbest=test.nbest")
    assert {path.read_text() for path in Path("best").iterdir()} == {Path("best/f").read_text()}
    assert sorted(path.name for path in Path("best").iterdir()) == list("abcdef")
    for typed in ("sead=1", "+trainer.epochs=1", "paths.rot=x"):
        assert "is unknown" in cslm.refusal(f"rerank -cd mine -cn own {typed}")
    assert "${dta} has no value" in cslm.refusal("rerank -cd mine -cn own out=${dta}")


def test_a_config_may_build_on_one_that_chooses_a_preset(cslm):
    save("base.yaml", "defaults: [ensemble: fast, _self_]\nseed: 3\n")
    save("same.yaml", "defaults: [base, _self_]\n")
    save("other.yaml", "defaults: [base, ensemble: paper, _self_]\n")
    assert composed(cslm, "train -cn same") == composed(cslm, "train ensemble=fast seed=3")
    assert composed(cslm, "train -cn other") == composed(cslm, "train ensemble=paper seed=3")


def test_files_saved_on_windows_give_the_same(cslm):
    save("mine/own.yaml", "defaults: [place: here, _self_]\nseed: 3\n\n", "utf-8-sig", "\r\n")
    save("mine/place/here.yaml", "# @package _global_\nout: é\n", "utf-8-sig", "\r\n")
    assert composed(cslm, "tune -cd mine -cn own") == composed(cslm, "tune seed=3 out=é")
    save("mine/own.yaml", "seed: 3\n", "utf-16")
    assert "not in UTF-8" in cslm.refusal("tune -cd mine -cn own")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sead: 1", "did you mean 'seed'"),
        ("root: x", "is unknown"),
        ("hydra: {mode: MULTIRUN, sweeper: {params: {dev: {text: a}}}}", "a whole key"),
        ("seed: x", "seed: Value 'x'"),
        ("dev.text: a", "nest a key at its dot"),
        ("launcher: cloud", "choose joblib, local, slurm"),
        ("hydra: {sweeper: {n_trials: 3}}", "needs hydra/sweeper=optuna"),
        ("seed: [", "not YAML"),
        ("- a\n- b", "own"),
        ("", "train needs"),
    ],
)
def test_a_mistake_in_the_file_gets_one_line(cslm, text, cause):
    save("own.yaml", text)
    assert cause in cslm.refusal("train --config-name own")


def test_an_absent_config_gets_one_line(cslm):
    for name in ("absent", "train"):
        assert f"no {name}.yaml in" in cslm.refusal(f"train --config-name {name}")

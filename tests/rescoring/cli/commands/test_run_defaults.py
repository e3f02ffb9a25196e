"""With no key, a run on awkward files gives what it gives on clean ones, and records what it did."""

import json
import shutil
from pathlib import Path

import pytest

import cslm as models
import rescoring
from rescoring.nbest.reading import read_nbest
from rescoring.reranking.run_folder import read_run
from tests.rescoring.cli.conftest import lines

LISTS = "dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest test.refs=test.txt metric=wer restarts=0"


def write(name, rows):
    Path(name).write_text("".join(f"{row}\n" for row in rows))


def respelled(name, new_name, change):
    fields = [line.split(" ||| ") for line in lines(name)]
    write(new_name, (" ||| ".join([key, change(text.strip()), *rest]) for key, text, *rest in fields))


def as_prose(text):
    return f"{text.capitalize()}."


def manifest(folder):
    return json.loads(Path(folder, "run.json").read_text())


def column(path, name="CSLM0"):
    nbest = read_nbest(path)
    return nbest.features[:, nbest.names[name]].ravel().tolist()


@pytest.mark.parametrize(
    ("change", "keys"),
    [
        (str.upper, "lowercase=true"),
        (as_prose, "lowercase=true strip_punctuation=true"),
        (lambda text: text.replace("ti", "t@@ i"), "join_subwords=true"),
    ],
)
def test_every_command_scores_a_respelled_list_as_the_plain_one(cslm, change, keys):
    respelled("test.nbest", "odd.nbest", change)
    write("odd.txt", map(change, lines("test.txt")))
    assert "unknown" not in cslm("rescore nbest=test.nbest model=model out=plain").err
    assert cslm("rescore nbest=odd.nbest model=model out=odd memory=1").err.count(keys) == 1
    cslm("rescore nbest=odd.nbest model=model out=shards shards=2")
    rescoring.rescore("odd.nbest", "model", "python")
    for name in "odd", "shards", "python":
        assert column(name) == pytest.approx(column("plain"), abs=1e-4)
        assert list(read_nbest(name).texts) == list(read_nbest("odd.nbest").texts)
    for command in "score", "perplexity":
        assert (
            cslm(f"{command} model=model text=odd.txt").out
            == cslm(f"{command} model=model text=test.txt").out
        )
    heard = lines("test.txt")[:3]
    found, expected = (rescoring.rerank_strings(each, "model") for each in (list(map(change, heard)), heard))
    assert [each.score for each in found] == [each.score for each in expected]


def test_a_list_in_another_language_is_refused(cslm):
    respelled("test.nbest", "foreign.nbest", lambda text: " ".join(f"{word}zh" for word in text.split()))
    assert "allow_unknown=true" in cslm.refusal("rescore nbest=foreign.nbest model=model out=new")
    cslm("rescore nbest=foreign.nbest model=model out=new allow_unknown=true")
    with pytest.raises(models.InputError, match="unknown to the model"):
        rescoring.rerank_strings(["wo ist der bahnhof", "wo ist das bahnhof"], "model")
    assert rescoring.rerank_strings(["okonomiyaki", "okonomi yaki"], "model")[0].text == "okonomiyaki"


def test_lists_with_capitals_and_full_stops_rerank_as_plain_ones(cslm):
    cslm(f"run model=model {LISTS} out=plain")
    for part in "dev", "test":
        respelled(f"{part}.nbest", f"{part}.prose", as_prose)
    figures = cslm.figures(f"run model=model {LISTS.replace('.nbest ', '.prose ')} out=prose")
    expected = list(map(as_prose, lines("plain/test.best")))
    assert lines("prose/test.best") == expected
    assert figures["test"]["rescored"]["wer"] == manifest("plain")["results"]["test"]["rescored"]["wer"]
    assert "=true" not in "".join(manifest("plain")["decisions"])
    assert any("strip_punctuation=true" in line for line in manifest("prose")["decisions"])
    assert "strip_punctuation=true" in Path("prose/report.html").read_text()
    for run in "plain", "prose":
        cslm(f"rerank nbest=test.prose run={run} out=best")
        assert lines("best") == expected


def test_model_1_reads_sources_in_another_case(cslm):
    write("upper.txt", map(str.upper, lines("test.txt")))
    line = "rescore nbest=test.nbest features=model1 train.source=train.txt train.target=train.txt"
    assert "in the source" not in cslm(line, "source=test.txt", "out=plain").err
    assert "in the source" in cslm(line, "source=upper.txt", "out=upper").err
    assert column("upper", "IBMDirect0") == column("plain", "IBMDirect0")


def test_a_run_remembers_how_it_read_its_lists(cslm):
    def generated(number, right):
        wrong = " ".join(reversed(right.split()))
        yield from (f"S-{number}\t-", f"T-{number}\t{right}")
        for score, text in (-1.0, wrong), (-1.1, right):
            yield from (f"H-{number}\t{score}\t{text}", f"D-{number}\t{score}\t{text.title()}")

    write("generate.txt", (row for pair in enumerate(lines("dev.txt")) for row in generated(*pair)))
    cslm("run model=model format=fairseq-tokens dev.nbest=generate.txt test.nbest=generate.txt out=run")
    cslm("rerank nbest=generate.txt run=run out=best")
    assert lines("best") == lines("dev.txt")


def test_a_run_takes_hypotheses_with_bars(cslm):
    entries = [{"refs": [line], "hypotheses": [f"{line} ||| a", line]} for line in lines("dev.txt")]
    write("bars.jsonl", map(json.dumps, entries))
    cslm("run model=model dev.nbest=bars.jsonl test.nbest=bars.jsonl restarts=0 out=run")
    assert list(read_nbest("run/test.rescored").texts) == list(read_nbest("bars.jsonl").texts)
    cslm("rescore nbest=bars.jsonl model=model out=kept")
    assert json.loads(lines("kept")[0])["refs"] == entries[0]["refs"]


def test_an_utterance_without_a_list_counts_as_deleted(cslm):
    write(
        "lists",
        ["a1 ||| a taxi ||| A= -1 ||| -1", "a1 ||| a ||| A= -2 ||| -2", "a3 ||| please ||| A= 0 ||| 0"],
    )
    write("text", ["a1 a taxi", "a2 where is it", "a3 please"])
    run = "run model=model dev.nbest=lists dev.refs=text test.nbest=lists test.refs=text metric=wer out=run"
    test = cslm.figures(run)["test"]
    assert (test["rescored"]["wer"], test["oracle"]["wer"], test["undecoded"]) == (50, 50, 1)
    assert "a2" in "".join(manifest("run")["decisions"])
    assert cslm.figures(f"{run} ignore_undecoded=true")["test"]["rescored"]["wer"] == 0
    assert rescoring.tune("lists", "text", "weights", metric="wer")["tuned"] == 50
    assert rescoring.tune("lists", "text", "weights", metric="wer", ignore_undecoded=True)["tuned"] == 0


def test_references_are_kept_out_of_the_training_text(cslm):
    def run(out, *keys):
        return cslm.figures(f"run train.text={out}.txt {LISTS} {cslm.brief} out={out}", *keys)

    shutil.copy("train.txt", "clean.txt")
    write("leaky.txt", [*lines("train.txt"), *lines("dev.txt"), *map(as_prose, lines("test.txt"))])
    write("few.txt", [*lines("train.txt"), *lines("test.txt")[:5]])
    clean, leaky, few = run("clean"), run("leaky"), run("few")
    assert leaky["test"] == clean["test"] and column("leaky/test.rescored") == column("clean/test.rescored")
    assert "holds 40 of test's 40 references, so 40 of its lines are left out" in "".join(leaky["decisions"])
    assert "train.text" not in "".join(clean["decisions"]) and "significance_unseen" not in clean["test"]

    write("others.best", lines("few/test.best")[5:])
    write("others.txt", lines("test.txt")[5:])
    assert few["test"]["references_in_training"] == 5
    assert (
        few["test"]["significance_unseen"]["wer"]["score"]
        == rescoring.evaluate("others.best", "others.txt")["wer"]
    )
    assert run("leaky", "keep_references=true", "overwrite=true")["test"]["references_in_training"] == 40

    of_unknown_text = cslm.figures(f"run model=few/model {LISTS} out=given")
    assert of_unknown_text["test"]["references_in_training"] is None
    assert clean["test"]["references_in_training"] == 0


def test_train_keeps_dev_out_of_its_text_and_matches_it(cslm):
    write("leaky.txt", [*lines("train.txt"), *lines("dev.txt")])
    write("upper.txt", map(str.upper, lines("dev.txt")))
    said = cslm(f"train train.text=leaky.txt dev.text=upper.txt out=new {cslm.tiny}").err
    assert "40 of its lines are left out" in said and "lowercase=true" in said
    assert cslm("score model=new text=test.txt").out == cslm("score model=model text=test.txt").out


def test_a_run_of_version_1_guesses_only_what_its_dev_lists_had_no_use_for(cslm):
    def as_version_1(name):
        old = {key: manifest(name)[key] for key in ("format", "models", "own_models", "scoring", "sha256")}
        units = dict.fromkeys(("lowercase", "uppercase", "join_subwords", "unescape"), False)
        scoring = {key: value for key, value in old["scoring"].items() if key != "matchings"}
        Path(name, "run.json").write_text(
            json.dumps(old | {"version": 1, "scoring": scoring | {"units": units}})
        )

    for part in "dev", "test":
        respelled(f"{part}.nbest", f"{part}.upper", str.upper)
    cslm(f"run model=model {LISTS} out=plain")
    cslm(f"run model=model {LISTS.replace('.nbest ', '.upper ')} lowercase=false out=blind")
    for name in "plain", "blind":
        as_version_1(name)
        found = cslm(f"rerank nbest=test.upper run={name} out=best")
        assert lines("best") == list(map(str.upper, lines(f"{name}/test.best")))
        assert ("lowercase=true" in found.err) == (name == "plain")


def test_a_file_that_changes_its_spelling_scores_alike_in_any_window(cslm):
    rows = [line.split(" ||| ", 1) for line in lines("test.nbest")]
    plain = [f"{int(key) + 40 * copy} ||| {rest}" for copy in range(15) for key, rest in rows]
    write("plain.nbest", plain)
    respelled("plain.nbest", "upper.nbest", str.upper)
    write("mixed.nbest", plain[: -len(rows)] + lines("upper.nbest")[-len(rows) :])
    assert Path("mixed.nbest").stat().st_size > 2 << 17  # several windows
    cslm("rescore nbest=plain.nbest model=model out=plain")
    cslm("rescore nbest=mixed.nbest model=model out=mixed memory=1")
    assert column("mixed") == pytest.approx(column("plain"), abs=1e-4)


def test_a_run_of_version_1_keeps_its_own_models_share_of_unk():
    run = read_run(Path(__file__).parents[3] / "release/stored/0.1.0/run")
    assert [run.unknown_mass(path) for path in (run.models[0], Path("words.arpa"))] == ["share", "whole"]


def test_reranks_keys_win_over_what_a_run_settled(cslm):
    cslm(f"run model=model {LISTS} out=run")
    write("names", ["0 ||| zorp blorp ||| Acoustic0= -1 LM0= -1 Words0= 2 ||| -1"])
    assert "allow_unknown=true" in cslm.refusal("rerank nbest=names run=run out=best")
    cslm("rerank nbest=names run=run out=best allow_unknown=true")
    respelled("test.nbest", "upper.nbest", str.upper)
    assert "lowercase" not in cslm("rerank nbest=upper.nbest run=run out=blind lowercase=false").err
    cslm("rerank nbest=upper.nbest run=run out=best")
    assert lines("blind") != lines("best") == list(map(str.upper, lines("run/test.best")))


def test_text_without_spaces_has_a_length_to_tune(cslm):
    said = ["我们今天回家吃饭", "他们明天去车站接人", "今天天气很好我们走"]
    write("said", said * 3)
    models.estimate("said", "lm.arpa", order=1)
    lists = [[line[:-3], line] for line in said]  # the first pass and the model both favour the shorter
    weights = rescoring.tune_strings(lists, said, "lm.arpa", scores=[[0, 0]] * 3, metric="cer")
    assert "CharacterPenalty0" in weights
    assert [
        rescoring.rerank_strings(each, "lm.arpa", scores=[0, 0], weights=weights)[0].text for each in lists
    ] == said


def test_models_in_different_cases_are_not_mixed(cslm):
    write("upper.txt", map(str.upper, lines("train.txt")))
    models.estimate("upper.txt", "upper.arpa")
    assert "upper.arpa: is in upper case" in cslm.refusal(
        "mix model=[model,upper.arpa] weights=[1,1] out=new"
    )


def test_strings_are_not_tuned_on_other_sentences_references(cslm):
    said = lines("dev.txt")
    lists, shifted = [[line, f"{line} a"] for line in said], said[1:] + said[:1]
    with pytest.raises(models.InputError, match="check_references=false"):
        rescoring.tune_strings(lists, shifted, "model", metric="wer")
    assert rescoring.tune_strings(lists, shifted, "model", metric="wer", check_references=False)

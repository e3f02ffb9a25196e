"""`evaluate` and `tune` settle how texts are compared, and which metric suits a list."""

import json
from pathlib import Path

import pytest

import rescoring

SAID = ["turn left at the old mill", "it's the second gate on the right", "wait for me by the bridge"]
HEARD = ["turn left at the old meal", "its the second gate on the right", "wait four me by the bridge"]


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines))


def as_prose(line):
    return f"{line.capitalize()}."


def write_plain_list(wrong, right, references):
    """In Moses's format, which does not say what made the list. Its feature prefers the right hypothesis."""
    lines = []
    for number, (first, second) in enumerate(zip(wrong, right, strict=True)):
        lines.append(f"{number} ||| {first} ||| A0= -1 B0= -5 ||| -1")
        lines.append(f"{number} ||| {second} ||| A0= -2 B0= -1 ||| -2")
    write("list", lines)
    write("refs", references)


def write_recognised_list(wrong, right, references):
    utterances = {
        f"utt{number}": {
            "hyp_1": {"score": -1, "text": first},
            "hyp_2": {"score": -2, "text": second},
            "ref": ref,
        }
        for number, (first, second, ref) in enumerate(zip(wrong, right, references, strict=True))
    }
    Path("list.json").write_text(json.dumps(utterances))


def test_evaluate_says_what_it_did_once_and_treats_the_baseline_alike(cslm):
    write("hyp", SAID)
    write("old", map(as_prose, HEARD))
    write("ref", SAID)
    outcome = cslm("evaluate hyp=hyp baseline=old refs=ref")
    assert outcome.err.count("ignore_case=false") == 1
    assert "WER signature: nrefs:1|case:lc|tok:none|punct:ignored-around-words" in outcome.out
    figures = rescoring.evaluate("hyp", "ref", baseline="old")
    assert figures["baseline"]["wer"] == pytest.approx(100 * 3 / 19)
    assert figures["baseline"]["signature"] == figures["signature"]
    assert not cslm("evaluate hyp=hyp refs=ref").err


def test_evaluate_reads_sclites_markup_unless_told_not_to(cslm):
    write("hyp", ["you wanna wait (a_1)", "so it is (a_2)"])
    write("ref", ["you { want to / wanna } wait (a_1)", "so (um) it is (a_2)"])
    assert cslm.figures("evaluate hyp=hyp refs=ref")["wer"] == 0
    assert cslm.figures("evaluate hyp=hyp refs=ref alternations=false")["wer"] == 50


def test_a_recognisers_list_is_tuned_for_wer_unless_a_metric_is_named(cslm):
    write_recognised_list(HEARD, SAID, SAID)
    assert "tuned for WER" in cslm("tune nbest=list.json out=weights").err
    assert cslm.figures("tune nbest=list.json out=weights metric=bleu")["metric"] == "bleu"


def test_a_recognisers_list_in_an_unspaced_script_is_tuned_for_cer(cslm):
    write_recognised_list(["他在写字"], ["他在写信"], ["他 在 写信"])
    figures = rescoring.tune("list.json", None, "weights")
    assert (figures["metric"], figures["first_pass"]) == ("cer", 25)


def test_a_list_in_prose_tunes_as_the_bare_one_does(cslm):
    write_recognised_list(HEARD, SAID, SAID)
    bare = rescoring.tune("list.json", None, "bare")
    write_recognised_list(map(as_prose, HEARD), map(as_prose, SAID), SAID)
    prose = rescoring.tune("list.json", None, "prose")
    assert prose.pop("signature") != bare.pop("signature")
    assert [prose[key] for key in ("first_pass", "tuned", "weights")] == [
        bare[key] for key in ("first_pass", "tuned", "weights")
    ]


@pytest.mark.parametrize(
    ("wrong", "right", "references", "metric"),
    [
        (HEARD, SAID, SAID, "bleu"),
        (HEARD, SAID, [line.upper() for line in SAID], "wer"),
        (["old meal", "to gates"], ["old mill", "two gates"], ["old mill", "two gates"], "wer"),
    ],
)
def test_a_list_that_does_not_say_what_made_it_is_told_by_its_texts(cslm, wrong, right, references, metric):
    write_plain_list(wrong, right, references)
    assert rescoring.tune("list", "refs", "weights")["metric"] == metric


def write_table(wrong, right, references):
    rows = (
        f"u{at}\t{text}\t{-1 - rank}"
        for at, own in enumerate(zip(wrong, right, strict=True))
        for rank, text in enumerate(own)
    )
    write("list.tsv", ["id\ttext\tscore", *rows])
    write("refs", references)


def test_speech_in_a_format_of_anyones_is_told_by_its_texts(cslm):
    write_table(HEARD, SAID, SAID)
    assert "as speech has, so it is tuned for WER" in cslm("tune nbest=list.tsv refs=refs out=weights").err
    cslm("rescore nbest=list.tsv features=rank out=list.rescored out_format=moses")
    pairs = [[(wrong, -1), (right, -2)] for wrong, right in zip(HEARD, SAID, strict=True)]
    assert [rescoring.tune(each, SAID, "weights").metric for each in ("list.rescored", pairs)] == ["wer"] * 2

    write_table([" ".join(line.split()[::-1]) for line in SAID], SAID, SAID)
    assert "tuned for BLEU; give metric=wer" in cslm("tune nbest=list.tsv refs=refs out=weights").err
    write_table(*(list(map(as_prose, side)) for side in (HEARD, SAID, SAID)))
    assert rescoring.tune("list.tsv", "refs", "weights").metric == "bleu"
    write_table(["他在用iPad。"], ["他在用iPhone。"], ["他在用iPhone。"])
    figures = rescoring.tune("list.tsv", "refs", "weights", characters=True)
    assert (figures.metric, figures.first_pass) == ("wer", 20)


def test_a_normalised_run_records_that_and_writes_the_systems_own_text(cslm):
    right = ["We need 40 keys.", "Twenty-one red doors."]
    write_plain_list(
        ["we need fourteen keys", "twenty red doors"], right, ["we need forty keys", "21 red doors"]
    )
    tuned = cslm.figures("tune nbest=list refs=refs out=weights normalize=whisper stabilize=false")
    assert (tuned["metric"], tuned["tuned"]) == ("wer", 0) and "norm:whisper_english" in tuned["signature"]
    lists = "dev.nbest=list dev.refs=refs test.nbest=list test.refs=refs"
    figures = cslm.figures(f"run {lists} features=[rank] out=run normalize=whisper stabilize=false")
    assert figures["test"]["rescored"]["wer"] == 0 and figures["wer_signature"] == tuned["signature"]
    assert Path("run/test.best").read_text().splitlines() == right
    assert json.loads(Path("run/run.json").read_text())["conventions"]["normalize"] == "whisper_english"
    assert "one of whisper" in cslm.refusal("evaluate hyp=refs refs=refs normalize=wisper")


def test_with_characters_a_list_is_tuned_for_the_wer_of_characters(cslm):
    write_recognised_list(["他在用iPad"], ["他在用iPhone"], ["他 在 用 iPhone"])
    figures = rescoring.tune("list.json", None, "weights", characters=True)
    assert (figures["metric"], figures["first_pass"]) == ("wer", 25)

"""References of whole recordings, for segments."""

import json
import random

import jiwer
import pytest

import rescoring
from rescoring.metrics.segments import shares

HEARD = {"talk-seg0001": "the red door", "talk-seg0002": "", "talk-seg0003": "was shot", "call": "yes sir"}
REFERENCES = {
    "by id": ["call yes sir", "talk the red door was shut"],
    "in order": ["the red door was shut", "yes sir"],
    "by segment": ["talk-seg0001 the red door", "talk-seg0002", "talk-seg0003 was shut", "call yes sir"],
}


def errors(reference, text):
    counts = jiwer.process_words(f"start {reference}", f"start {text}")
    return counts.substitutions + counts.deletions + counts.insertions


@pytest.mark.parametrize("seed", range(20))
def test_the_shares_are_the_reference_and_have_the_errors_of_the_whole(seed):
    draw = random.Random(seed)
    reference, *heard = (" ".join(draw.choices("abcd", k=draw.randrange(most))) for most in (15, 5, 5, 5, 5))
    pieces = shares(reference, heard)
    assert " ".join(pieces).split() == reference.split()
    assert sum(map(errors, pieces, heard)) == errors(reference, " ".join(heard))


def test_case_marks_and_scripts_without_spaces():
    assert shares("Well, no. It is.", ["NO", "IT IS SO"]) == ["Well, no.", "It is."]
    assert shares("你好。再见", ["你好。", "再会"]) == ["你好。", "再见"]


@pytest.mark.parametrize("form", REFERENCES)
def test_tune_and_evaluate_take_references_of_recordings_or_of_segments(tmp_path, saved, form):
    refs = saved(REFERENCES[form])
    lists = [
        {"id": name, "hypotheses": [{"text": text, "score": 0}, {"text": "no no no no", "score": -1}]}
        for name, text in HEARD.items()
    ]
    nbest = saved(map(json.dumps, lists), "lists.jsonl")
    tuned = rescoring.tune(nbest, refs, tmp_path / "weights.json", metric="wer", restarts=0)
    rescoring.rerank(nbest, tmp_path / "best")
    scored = rescoring.evaluate(tmp_path / "best", refs, ids=True if form == "in order" else None)
    assert tuned.first_pass == pytest.approx(100 / 7) == scored.wer


def test_one_recordings_reference_needs_no_id(saved):
    hyp = saved(["talk-seg0002 was shot", "talk-seg0001 the red door"], "best")
    assert rescoring.evaluate(hyp, saved(["the red door was shut"])).wer == 20

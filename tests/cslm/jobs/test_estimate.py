import gzip
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import cslm
from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from tests.cslm.backoff import twins

LINES = [line for line in twins.random_sentences(0, 400, 80) if line]
KILLED_WHILE_WRITING = """
import cslm, os, sys
cslm.estimate("text", sys.argv[1], progress=lambda name, share, stage: stage == "writing" and os._exit(9))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines("text", LINES)


def names():
    return sorted(path.name for path in Path().iterdir())


def test_a_folder_and_an_arpa_file_hold_the_same_model_of_several_files():
    write_lines("first", LINES[:100])
    Path("second.gz").write_bytes(gzip.compress("\n".join(LINES[100:]).encode()))
    whole = cslm.estimate("text", "whole.arpa")
    parts = cslm.estimate(["first", "second.gz"], "parts")
    assert Path("parts/model.json").is_file() and parts.figures == whole.figures
    assert whole.figures["words"] == len(" ".join(LINES).split())
    for model in parts, cslm.load("parts"), cslm.load("whole.arpa"):
        assert_allclose(model.score(LINES), whole.score(LINES))


def test_what_is_at_out_keeps_its_kind_and_other_folders_are_spared():
    Path("file").touch()
    Path("folder.v2").mkdir()
    for out in "file", "folder.v2", "folder.v2":
        cslm.estimate("text", out, order=2)
    assert Path("file").read_text().startswith("\\data\\") and Path("folder.v2/model.json").is_file()
    cslm.mix(["file"], None, "mixed", weights=[1])
    with pytest.raises(InputError, match="holds other files"):
        cslm.estimate("text", "mixed")


def test_a_name_without_a_suffix_replaces_an_arpa_file_but_no_other():
    write_lines("notes", ["the only copy"])
    with pytest.raises(InputError, match="notes: exists and is no ARPA file"):
        cslm.estimate("text", "notes")
    assert Path("notes").read_text() == "the only copy\n" and names() == ["notes", "text"]
    cslm.estimate("text", "earlier.arpa", order=2)
    Path("earlier.arpa").rename("earlier")
    cslm.estimate("text", "earlier", order=3)
    assert "ngram 3=" in Path("earlier").read_text()


def test_a_folder_records_the_switches_which_a_word_list_follows_too():
    write_lines("words", ["A b", "unseen"])
    cslm.estimate(["A b C", "a B"], "model", lowercase=True, vocabulary="words")
    model = cslm.load("model")
    assert model.units.lowercase and model.mixture.vocabulary.words[3:] == ["a", "b"]


def test_a_quantised_model_is_returned_as_it_is_stored():
    exact, quantised = cslm.estimate("text", "exact"), cslm.estimate("text", "quantised", bits=8)
    assert Path("quantised/backoff.table").stat().st_size < Path("exact/backoff.table").stat().st_size
    assert_allclose(quantised.score(LINES), cslm.load("quantised").score(LINES), rtol=1e-9)
    assert_allclose(quantised.score(LINES), exact.score(LINES), rtol=0.02)


def test_a_number_keeps_the_commonest_words():
    model = cslm.estimate(["d c b b a", "a c a"], "model.arpa", vocabulary=2)
    assert model.mixture.vocabulary.words[3:] == ["c", "a"]


@pytest.mark.parametrize("out", ["model.arpa", os.devnull])
def test_a_large_model_is_read_only_when_it_is_used(out, monkeypatch):
    expected = cslm.estimate("text", out).score(LINES)
    monkeypatch.setattr("cslm.jobs.estimate._FEW_NGRAMS", 0)
    model = cslm.estimate("text", out)
    assert "model" not in vars(model.mixture.members["backoff"])
    assert_allclose(model.score(LINES), expected)


def test_a_large_model_outlives_its_file_and_can_be_sent_to_a_process(monkeypatch):
    expected = cslm.estimate("text", "model.arpa").score(LINES)
    monkeypatch.setattr("cslm.jobs.estimate._FEW_NGRAMS", 0)
    model = cslm.estimate("text", "model.arpa")
    cslm.estimate("text", "model.arpa", order=2)
    assert names() == ["model.arpa", "text"]
    for each in pickle.loads(pickle.dumps(model)), model:
        assert_allclose(each.score(LINES), expected)


def test_a_frequent_unk_scores_alike_in_a_folder_and_in_an_arpa_file():
    lines, strange = [f"<unk> {line} <unk>" for line in LINES], ["strange words"]
    models = [cslm.estimate(lines, out) for out in ("model.arpa", "model")]
    whole = cslm.load("model", unknown_mass="whole").score(strange)
    expected = cslm.load("model.arpa").score(strange)
    assert expected < whole - 5
    for model in *models, cslm.load("model"):
        assert_allclose(model.score(strange), expected)


def test_too_little_memory_is_refused_with_the_least_that_does():
    with pytest.raises(InputError, match="memory=1: too little") as refusal:
        cslm.estimate("text", "model", memory=1)
    least = int(re.findall(r"memory=(\d+)", str(refusal.value))[-1])
    with pytest.raises(InputError, match=f"give memory={least} "):
        cslm.estimate("text", "model", memory=least - 1)
    assert names() == ["text"]
    cslm.estimate("text", "model", memory=least)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"prune": [0, 2, 1]}, "never fall"),
        ({"prune": [-1]}, "from 0"),
        ({"prune": [0, 0, 1], "order": 2}, "more thresholds than order=2"),
        ({"bits": 8}, "ARPA file is not quantised"),
        ({"vocabulary": 0}, "1 or more"),
        ({"vocabulary": ["a"]}, "not a list"),
        ({"vocabulary": "missing"}, "missing"),
        ({"vocabulary": twins.DATA / "phrases.words"}, "none of the text's words"),
    ],
)
def test_bad_keys_are_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        cslm.estimate("text", "model.arpa", **keywords)
    assert names() == ["text"]


@pytest.mark.parametrize(
    ("out", "most_bytes"), [("a.arpa", 1000), ("a.arpa", 12_000), ("a.arpa", 40_000), ("a", 15_000)]
)
def test_a_write_that_fails_leaves_the_earlier_model_and_nothing_else(out, most_bytes, disk_full_at):
    expected = cslm.estimate("text", out, order=2).score(LINES)
    with disk_full_at(most_bytes), pytest.raises(InputError, match="cannot be written"):
        cslm.estimate("text", out)
    assert names() == [out, "text"]
    assert_allclose(cslm.load(out).score(LINES), expected)


def test_the_next_run_removes_what_a_kill_has_left(monkeypatch):
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, "a.arpa"], check=False).returncode == 9
    assert len(names()) > 1 and "a.arpa" not in names()
    monkeypatch.setattr("cslm.disk.outputs._NEW_DRAFT_SECONDS", 0)
    cslm.estimate("text", "a.arpa")
    assert names() == ["a.arpa", "text"]

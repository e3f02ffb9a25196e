import json
import re
import shutil

import pytest
import torch
from numpy.testing import assert_allclose

import cslm
from cslm.backoff import BackoffTable
from cslm.errors import InputError
from tests.cslm import samples

LINES = samples.hypotheses(20)
FILES = [
    "model.json",
    "vocabulary.txt",
    "backoff.table",
    "network1.safetensors",
    "network2.safetensors",
]


@pytest.fixture
def folder(model_of, tmp_path):
    return shutil.copytree(model_of("fast"), tmp_path / "model")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def refusal(folder, **options):
    with pytest.raises(InputError) as caught:
        samples.load(folder, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_the_manifest_also_lists_the_switches_that_are_off(tmp_path):
    cslm.estimate(["A b", "a B"], tmp_path / "model", order=2, lowercase=True)
    units = json.loads((tmp_path / "model" / "model.json").read_text())["units"]
    assert units.pop("lowercase") is True and set(units.values()) == {False}
    assert units.keys() >= {"uppercase", "join_subwords", "unescape"}
    assert cslm.load(tmp_path / "model").units.keys == ["lowercase=true"]


def test_a_moved_folder_scores_as_the_model_did(small_corpus, tmp_path):
    odd = ["é e\u0301 a\xa0b c\u2028d \x85 \ufeffx \x1c"]
    text = samples.write(tmp_path / "text", LINES + odd)
    model = samples.train(small_corpus._replace(train=text), tmp_path / "model", samples.recipe())
    moved = (tmp_path / "model").rename(tmp_path / "modèle, a=1")
    text.unlink()
    assert {path.name for path in moved.iterdir()} == {*FILES, "curves.csv"}
    (moved / "curves.csv").unlink()
    loaded = samples.load(moved)
    assert loaded.mixture.vocabulary == model.mixture.vocabulary
    assert_allclose(loaded.score(LINES + odd), model.score(LINES + odd), atol=1e-5)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["missing", "empty", "truncated", "flipped"])
def test_each_damaged_file_is_named(folder, name, damage):
    data = (folder / name).read_bytes()
    (folder / name).unlink()
    if damage != "missing":
        flipped = data[:-2] + bytes([data[-2] ^ 1]) + data[-1:]
        (folder / name).write_bytes({"empty": b"", "truncated": data[:-9], "flipped": flipped}[damage])
    assert re.match(f"{re.escape(str(folder))}(: .*|/){name}", refusal(folder))


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m.update(format="other"),
        lambda m: m.update(version="one"),
        lambda m: m.update(members=[]),
        lambda m: m.update(sha256=3),
        lambda m: m.update(unknown_log_share=float("nan")),
        lambda m: m["members"][1].update(weight=0.9),
        lambda m: m["members"][1].update(name="network2"),
        lambda m: m["members"][1].update(kind="other"),
        lambda m: m["members"][1].update(file="network2.safetensors"),
        lambda m: m["members"][1].update(covered_by="absent"),
        lambda m: m["members"][1].pop("shape"),
        lambda m: m["members"][1]["shape"].update(order=31),
        lambda m: m["members"][1]["shape"].update(cuts=[120, 30]),
        lambda m: m["members"][1]["shape"].update(activation="other"),
    ],
)
def test_a_wrong_manifest_is_refused(folder, change):
    samples.edit_manifest(folder, change)
    assert refusal(folder).startswith(f"{folder}: the model is damaged")


def test_another_sound_table_is_refused(folder):
    table = samples.load(folder).mixture.members["backoff"]
    table.save(folder / "backoff.table", bits=16)
    assert "backoff.table has changed" in refusal(folder)


def test_a_newer_model_asks_for_an_upgrade(folder):
    (folder / "model.json").write_text('{"format": "cslm-model", "version": 3}')
    assert re.search("version 3.*upgrade", refusal(folder))


def test_bad_settings_are_refused_for_folders_and_files(folder, other_arpa, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for path in folder, other_arpa:
        assert re.match("device=cuda: .*no such GPU.*device=cpu", refusal(path, device="cuda"))
        assert "no such device" in refusal(path, device="gpu")
        assert "memory=0" in refusal(path, memory=0)
        assert samples.load(path, device="auto").score("w1") < 0
    assert "no such file" in refusal(folder / "absent")


@pytest.fixture
def linked(small_corpus, other_arpa, tmp_path):
    """A folder with `lm.arpa` and `model`, which links to it, and the model's scores."""
    home = tmp_path / "home"
    home.mkdir()
    model = samples.train(small_corpus, home / "model", backoff=shutil.copy(other_arpa, home / "lm.arpa"))
    return home, model.score(LINES)


def test_a_linked_file_may_stay_or_move_with_the_folder(linked, small_corpus, tmp_path):
    home, scores = linked
    assert not (home / "model/backoff.table").exists()
    assert_allclose(samples.load(shutil.copytree(home / "model", tmp_path / "alone")).score(LINES), scores)
    moved = home.rename(tmp_path / "moved")
    assert_allclose(samples.load(moved / "model").score(LINES), scores)

    samples.train(small_corpus, moved / "adapted", init=moved / "model")
    shutil.rmtree(moved / "model")
    samples.load((moved / "adapted").rename(tmp_path / "adapted"))


def test_a_linked_file_that_moved_alone_or_changed_is_named(linked):
    home, scores = linked
    elsewhere = (home / "lm.arpa").rename(home / "elsewhere.arpa")
    assert f"{home / 'lm.arpa'} is missing" in refusal(home / "model")
    (home / "lm.arpa").write_text(elsewhere.read_text().replace("other", "another"))
    assert f"{home / 'lm.arpa'} has changed" in refusal(home / "model")
    samples.edit_manifest(home / "model", lambda m: m["members"][0].update(paths=[str(elsewhere)]))
    assert_allclose(samples.load(home / "model").score(LINES), scores)


def test_a_linked_file_that_changed_during_training_is_noticed(small_corpus, other_arpa, tmp_path):
    arpa, rebuilt = (
        shutil.copy(other_arpa, tmp_path / "lm.arpa"),
        other_arpa.read_text().replace("other", "x"),
    )
    samples.train(
        small_corpus, tmp_path / "model", backoff=arpa, progress=lambda *_: arpa.write_text(rebuilt)
    )
    assert "has changed" in refusal(tmp_path / "model")


def test_training_replaces_an_earlier_model_whole(folder, small_corpus):
    samples.train(small_corpus, folder)
    assert list(folder.parent.iterdir()) == [folder] and not (folder / "network2.safetensors").exists()
    assert list(samples.load(folder).mixture.members) == ["backoff", "network1"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("notes.txt", "mine"), ("model.json", "{}"), ("model.json", '{"format": "cslm-model", "sha256": 3}')],
)
def test_a_folder_with_other_files_is_not_overwritten(folder, small_corpus, name, content):
    (folder / name).write_text(content)
    before = contents(folder.parent)
    with pytest.raises(InputError, match="holds other files"):
        samples.train(small_corpus, folder, progress=lambda *_: pytest.fail("training began"))
    assert contents(folder.parent) == before


@pytest.mark.parametrize("out", ["model", "new/model"])
def test_failed_training_leaves_everything_as_it_was(folder, small_corpus, monkeypatch, out):
    def fail(*_):
        raise RuntimeError("stop")

    monkeypatch.chdir(folder.parent)
    before = contents(folder.parent)
    with pytest.raises(RuntimeError, match="stop"):
        samples.train(small_corpus, out, samples.recipe(), progress=fail)
    assert contents(folder.parent) == before


def test_a_large_table_is_not_read_on_opening_and_its_damage_is_refused_on_use(folder, monkeypatch):
    monkeypatch.setattr("cslm.backoff.table._CHECKED_ON_OPENING", 0)
    data = (folder / "backoff.table").read_bytes()
    (folder / "backoff.table").write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    model = cslm.load(folder)
    for _ in range(2):
        with pytest.raises(InputError, match=r"backoff\.table: the back-off table is damaged"):
            model.score(LINES)


@pytest.mark.parametrize("new_text", [["b b a", "b"], ["a larger vocabulary"]])
def test_a_folder_that_is_replaced_while_it_is_opened_is_refused(tmp_path, monkeypatch, new_text):
    """The first text has as many words as the old one, so its table would pass under the old vocabulary."""
    out, open_table = tmp_path / "model", BackoffTable.open
    in_use = cslm.estimate(["a a b", "a"], out, order=2)
    before = in_use.score(["a a b"])

    def replace_and_open(path, vocabulary):
        monkeypatch.setattr(BackoffTable, "open", open_table)
        cslm.estimate(new_text, out, order=2)
        return open_table(path, vocabulary)

    monkeypatch.setattr(BackoffTable, "open", replace_and_open)
    assert "was replaced while it was read" in refusal(out)
    assert in_use.score(["a a b"]) == before != samples.load(out).score(["a a b"])

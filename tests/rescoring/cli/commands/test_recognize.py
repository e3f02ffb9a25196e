"""`cslm recognize`, from files to lists that the other commands read."""

import json
import string
from pathlib import Path

import numpy as np
import pytest
import torch

import rescoring
from cslm import InputError
from rescoring.recognition.acoustic import CtcModel
from tests.rescoring.cli.conftest import lines

pytest.importorskip("av")
pytest.importorskip("transformers")
import transformers

from tests.rescoring.recognition import sounds, speech_models

LABELS = ["<pad>", "|", *string.ascii_lowercase]
SCORES = "recognize labels=vocab.json threads=1 out=lists.jsonl"


def scores_of(text, seed=0):
    """Two frames a letter, of which the second is blank."""
    columns = [column for letter in text.replace(" ", "|") for column in (LABELS.index(letter), 0)]
    noise = np.random.default_rng(seed).normal(size=(len(columns), len(LABELS)))
    return (noise + 9 * np.eye(len(LABELS))[columns]).astype(np.float32)


def entries(path="lists.jsonl"):
    return {entry["id"]: entry for entry in map(json.loads, lines(path))}


def hidden():
    return list(Path().glob(".*"))


@pytest.fixture
def cslm(cslm):
    Path("vocab.json").write_text(json.dumps(LABELS))
    np.savez("logits.npz", u1=scores_of("the red door"), u2=scores_of("a cat"))
    return cslm


@pytest.fixture(scope="module")
def ctc(tmp_path_factory):
    return speech_models.write_ctc(tmp_path_factory.mktemp("ctc"))


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return speech_models.write_whisper(tmp_path_factory.mktemp("whisper"))


@pytest.fixture
def talk(cslm):
    """Four bursts with pauses between them."""
    parts = [part for seed in range(4) for part in (sounds.babble(1.2, seed), sounds.silence(0.5))]
    return sounds.save(Path("audio/talk.flac"), np.concatenate(parts[:-1]))


def test_scores_become_lists_with_times_and_features(cslm):
    cslm("recognize input=logits.npz out=lists.jsonl hypotheses=4")
    hypotheses = entries()["u1"]["hypotheses"]
    assert len({each["text"] for each in hypotheses}) == 4 and not hidden()
    assert hypotheses[0]["words"][1] == {"word": "red", "start": 0.16, "end": 0.26}
    assert hypotheses[0]["features"].keys() == {"Acoustic0", "WordPenalty0"}
    cslm(f"{SCORES} input=logits.npz frame_seconds=0.04")
    assert entries()["u1"]["hypotheses"][0]["words"][1]["start"] == 0.32


def test_a_log_shows_the_first_recording_and_the_last(cslm):
    told = [line for line in cslm(f"{SCORES} input=logits.npz").err.splitlines() if "recognize: " in line]
    assert told == ["recognize: 1 of 2 recordings", "recognize: 2 of 2 recordings"]


def test_times_stay_in_frames_where_their_length_is_unknown(cslm):
    rescoring.recognize(scores_of("a cat"), "lists.jsonl", labels=["<pad>", " ", *LABELS[2:]])
    [entry] = entries().values()
    assert entry["time_unit"] == "frames" and entry["hypotheses"][0]["words"][1]["start"] == 4


def test_arrays_and_tensors_from_python(cslm):
    one, other = scores_of("yes"), torch.tensor(scores_of("no"), requires_grad=True)
    for given, best in [
        (other[None], {"0": "no"}),
        ([one, other], {"0": "yes", "1": "no"}),
        ({"my call": one, "quiet": one[:0]}, {"my_call": "yes", "quiet": ""}),
    ]:
        assert rescoring.recognize(given, "lists.jsonl", labels=LABELS).best == best


def test_the_other_commands_read_the_lists_and_the_search_takes_the_weights_back(cslm):
    texts = [line for line in lines("dev.txt") if line.replace(" ", "").isalpha()][:12]
    for number, text in enumerate(texts):
        np.save(f"{number}.npy", scores_of(text, number))
    rows = (
        json.dumps({"id": f"u{number}", "path": f"{number}.npy", "text": text})
        for number, text in enumerate(texts)
    )
    Path("manifest.json").write_text("\n".join(rows))
    cslm(f"{SCORES} input=manifest.json model=model")
    assert cslm.figures("tune nbest=lists.jsonl out=weights.json restarts=0")["metric"] == "wer"
    cslm("run dev.nbest=lists.jsonl test.nbest=lists.jsonl model=model restarts=0 out=run")
    cslm("rerank nbest=lists.jsonl run=run out=best.txt")
    cslm("confusion input=lists.jsonl input_format=nbest consensus=consensus.txt")
    assert cslm.figures("evaluate hyp=best.txt refs=lists.jsonl")["wer"] == 0
    for weights in "weights.json", "run":
        cslm(f"{SCORES} input=manifest.json model=model weights={weights}")
        assert [entry["pred_text"] for entry in entries().values()] == texts


def test_hot_words_for_all_or_for_each(cslm):
    unclear = (scores_of("cat") + scores_of("bat")) / 2
    for hotwords, best in (["bat"], ["bat", "bat"]), ({"u1": ["cat"], "u2": ["bat"]}, ["cat", "bat"]):
        given = {"u1": unclear, "u2": unclear}
        assert list(rescoring.recognize(given, "out", labels=LABELS, hotwords=hotwords).best.values()) == best


def test_a_bad_array_costs_only_itself_and_a_second_call_does_only_that(cslm):
    good = scores_of("a cat")
    Path("in").mkdir()
    for name, array in {"good": good, "nan": good * np.nan, "narrow": good[:, :9], "turned": good.T}.items():
        np.save(f"in/{name}.npy", array)
    Path("in/text.npz").write_text("hello")
    status, _, err = cslm.attempt(f"{SCORES} input=in")
    assert status == 1 and list(entries()) == ["good"] and "4 of 5 recordings failed" in err
    for name, cause in {
        "nan": "NaN",
        "narrow": "28 labels",
        "turned": "transposed",
        "text": "damaged",
    }.items():
        assert [line for line in err.splitlines() if line.startswith(f"in/{name}.") and cause in line]
    Path("in/text.npz").unlink()
    for name in "nan", "narrow", "turned":
        np.save(f"in/{name}.npy", good)
    assert cslm.figures(f"{SCORES} input=in")["resumed"] == 1 and len(entries()) == 4 and not hidden()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("input=logits.npz labels=dev.txt", r"logits.npz[u1]: has 28 scores a frame"),
        ("input=logits.npz out=logits.npz", "would overwrite"),
        ("input=list out=logits.npz", "would overwrite"),
        ("input=list report=logits.npz", "would overwrite"),
        ("input=logits.npz out=vocab.json", "would overwrite"),
        ("input=logits.npz language=en", "language= is for audio"),
        ("input=logits.npz lowercase=true", "add model="),
        ("input=audio", "holds audio; give an acoustic model"),
        ("input=audio/talk.flac", "is audio; give an acoustic model"),
        ("input=audio acoustic=model", "is no Hugging Face model"),
        ("input=audio acoustic=CTC language=en", "language= is for Whisper"),
        ("input=audio acoustic=WHISPER model=model", "`cslm run`"),
        ("input=audio acoustic=WHISPER hotwords=dev.txt", "`cslm rerank`"),
        ("input=audio acoustic=WHISPER hypotheses=6 beam=2", "a beam for each"),
        ("input=audio acoustic=WHISPER language=xx", "give one of en, fr"),
        ("input=bad.wav acoustic=CTC", "bad.wav: is not audio"),
    ],
)
def test_mistakes(cslm, talk, ctc, whisper, keys, cause):
    Path("list").write_text("logits.npz\n")
    Path("bad.wav").write_text("hello")
    keys = keys.replace("CTC", str(ctc)).replace("WHISPER", str(whisper))
    assert cause in cslm.refusal(f"recognize {keys}", *["out=lists.jsonl"] * ("out=" not in keys))


def test_checkpoints_that_cannot_transcribe(cslm, talk):
    speech_models.write_ctc(Path("bare"), transformers.Wav2Vec2Model)
    assert "is not trained to transcribe" in cslm.refusal("recognize input=audio acoustic=bare out=out")
    speech_models.write_ctc(Path("pickled"))
    torch.save(
        transformers.AutoModelForCTC.from_pretrained("pickled").state_dict(), "pickled/pytorch_model.bin"
    )
    Path("pickled/model.safetensors").unlink()
    assert "allow_pickle=true" in cslm.refusal("recognize input=audio acoustic=pickled out=out")
    cslm("recognize input=audio acoustic=pickled out=out allow_pickle=true")


def test_audio_gives_the_lists_of_the_models_own_scores(cslm, ctc):
    samples = [sounds.babble(0.5), sounds.babble(1, 1)]
    for number, own in enumerate(samples):
        sounds.save(Path(f"in/{number}.wav"), own, codec="pcm_f32le")
    network, extractor = (
        kind.from_pretrained(ctc)
        for kind in (transformers.AutoModelForCTC, transformers.AutoFeatureExtractor)
    )
    decoder = rescoring.CtcDecoder(ctc / "vocab.json")
    cslm(f"recognize input=in acoustic={ctc} out=lists.jsonl")
    for own, entry in zip(samples, entries().values(), strict=True):
        expected = decoder.decode(network(**extractor(own, sampling_rate=16_000, return_tensors="pt")).logits)
        found = {each["text"]: each["score"] for each in entry["hypotheses"]}
        assert found == pytest.approx({each.text: each.score for each in expected}, abs=1e-3)


@pytest.mark.parametrize("acoustic", ["ctc", "whisper"])
def test_long_silent_and_bad_recordings(cslm, talk, request, acoustic):
    sounds.save(Path("audio/quiet.wav"), sounds.silence(1))
    Path("audio/bad.mp3").write_text("hello")
    Path("audio/all.trans.txt").write_text("talk a b ab ba\nquiet\n")
    model = request.getfixturevalue(acoustic)
    status, _, err = cslm.attempt(f"recognize input=audio acoustic={model} segment_seconds=2 out=lists.jsonl")
    assert status == 1 and "audio/bad.mp3: is not audio" in err and "recognize: " in err
    quiet, *segments = entries().values()
    assert [each["text"] for each in quiet["hypotheses"]] == [""]
    assert [each["id"] for each in segments] == [f"talk-seg000{number}" for number in (1, 2, 3, 4)]
    assert [each["end"] for each in segments] == [*(each["start"] for each in segments[1:]), 6.3]
    assert " ".join(each["refs"][0] for each in segments).split() == ["a", "b", "ab", "ba"]
    for segment in segments:
        for hypothesis in segment["hypotheses"]:
            times = [word[key] for word in hypothesis["words"] for key in ("start", "end")]
            assert [word["word"] for word in hypothesis["words"]] == hypothesis["text"].split()
            assert sorted(times := [segment["start"], *times, segment["end"]]) == times

    contexts_read = set()

    def scorer(texts, contexts):
        contexts_read.update(contexts)
        return [0.0] * len(texts)

    rescoring.rescore("lists.jsonl", scorer, "rescored.jsonl", context=1)
    assert contexts_read == {"", *(each["pred_text"] for each in segments[:-1])}


def test_a_stopped_job_resumes_within_a_recording(cslm, talk, ctc, monkeypatch):
    keys, heard, scores = {"acoustic": ctc, "segment_seconds": 2, "threads": 1}, [], CtcModel.scores
    rescoring.recognize("audio", "whole.jsonl", **keys)
    monkeypatch.setattr(CtcModel, "scores", lambda *given: heard.append(1) or scores(*given))

    def stopped_after_two():
        def stop(*_):
            if len(heard) == 2:
                raise KeyboardInterrupt

        heard.clear()
        with pytest.raises(KeyboardInterrupt):
            rescoring.recognize("audio", "lists.jsonl", progress=stop, **keys)
        heard.clear()

    stopped_after_two()
    assert not Path("lists.jsonl").exists()
    [journal] = Path().glob(".*/lists")
    journal.write_bytes(journal.read_bytes()[:-9])  # as a kill in the middle of the second line leaves it
    rescoring.recognize("audio", "lists.jsonl", **keys)
    assert len(heard) == 3 and lines("lists.jsonl") == lines("whole.jsonl") and not hidden()

    stopped_after_two()
    rescoring.recognize("audio", "lists.jsonl", hypotheses=2, **keys)
    assert len(heard) == 4, "other settings"
    heard.clear()
    sounds.save(talk, sounds.babble(1))
    assert list(rescoring.recognize("audio", "lists.jsonl", **keys).best) == ["talk"], "a changed file"


def test_a_manifests_stretches_keep_its_order_and_the_files_times(cslm, talk, ctc):
    rows = [
        {"audio_filepath": "talk.flac", "offset": at, "duration": 1.2, "text": f"a {at}"} for at in (3.4, 0)
    ]
    Path("audio/manifest.json").write_text("\n".join(map(json.dumps, rows)))
    cslm(f"recognize input=audio/manifest.json acoustic={ctc} out=lists.jsonl")
    found = [
        [each[key] for key in ("id", "recording", "start", "end", "refs")] for each in entries().values()
    ]
    assert found == [
        ["talk-part0002", "talk", 3.4, 4.6, ["a 3.4"]],
        ["talk-part0001", "talk", 0, 1.2, ["a 0"]],
    ]


def test_python_gets_the_failures_unless_all_fail(cslm):
    bad = scores_of("a") * np.nan
    result = rescoring.recognize({"x": bad, "y": scores_of("a")}, "out", labels=LABELS)
    assert result.best == {"y": "a"} and result.failed["x"].startswith("input[x]: frame 0 has NaN")
    with pytest.raises(InputError, match="NaN"):
        rescoring.recognize(bad, "other", labels=LABELS)
    assert not Path("other").exists()

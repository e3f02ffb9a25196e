"""What `input=` may name."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from safetensors.numpy import save_file

from cslm import InputError
from rescoring.recognition.inputs.finding import find_recordings
from rescoring.recognition.inputs.score_files import ScoreReader

SCORES = np.arange(12, dtype=np.float32).reshape(4, 3)


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, content in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode())


def found(given, *fields):
    return [tuple(getattr(each, field) for field in fields) for each in find_recordings(given, True)]


def test_a_folder_gives_distinct_ids_in_natural_order():
    write(
        ["in/10.wav", "in/2.MP3", "in/._2.wav", "in/a/x.wav", "in/b/x.wav", "in/my talk.m4a", "in/notes.txt"]
    )
    write(["in/y.flac", "in/y.wav", "elsewhere/z.ogg"])
    Path("in/z").symlink_to("../elsewhere")
    Path("in/a/loop").symlink_to("..")
    assert [name for (name,) in found("in", "id")] == [
        "2",
        "10",
        "a/x",
        "b/x",
        "my_talk",
        "y.flac",
        "y.wav",
        "z",
    ]


def test_librispeechs_transcripts_are_its_references():
    write(["in/1/2/1-2-0000.flac", "in/1/2/1-2-0001.flac"])
    write({"in/1/2/1-2.trans.txt": "1-2-0001 B C\n1-2-0000 A\n"})
    assert found("in", "id", "references") == [("1-2-0000", ("A",)), ("1-2-0001", ("B C",))]


@pytest.mark.parametrize(
    "content",
    [
        '{"audio_filepath": "a.wav", "text": "yes, sir"}\n{"audio_filepath": "my b.wav", "text": "no"}',
        '\ufeff[{"audio": {"path": "a.wav"}, "sentence": "yes, sir"},\n{"path": "my b.wav", "txt": "no"}]',
        '{"a": {"wav": "a.wav", "wrd": "yes, sir"}, "my_b": {"wav": "my b.wav", "wrd": "no"}}',
        'File Name,Transcription\r\na.wav,"yes, sir"\r\n\r\nmy b.wav,no\r\n',
        "Calls of May\nid;path;text\na;a.wav;yes, sir\nmy b;data/my b.wav;no\n",
        "client_id\tpath\tsentence\n7\ta.wav\tyes, sir\n7\tmy b.wav\tno\n",
        "a.wav\tyes, sir\nmy b.wav\t1.5\tno\n",
        "a|.\\a.wav|yes, sir\nmy_b|my b.wav|no\n",
    ],
)
def test_manifests_with_references(content):
    write({"data/a.wav": "", "data/my b.wav": "", "data/manifest": content})
    assert found("data/manifest", "id", "path", "references", "fault") == [
        ("a", Path("data/a.wav"), ("yes, sir",), None),
        ("my_b", Path("data/my b.wav"), ("no",), None),
    ]


@pytest.mark.parametrize(
    "content",
    [
        '# two calls\ndata/a.wav\n\n"data/my b.wav"\n',
        "path\ndata/a.wav\ndata/my b.wav\n",
        "a data/a.wav\nmy_b data/my b.wav\n",
        "data\na.wav\t16000\nmy b.wav\t8000\n",
        '["data/a.wav", "data/my b.wav"]',
    ],
)
def test_lists_of_files(content):
    write({"data/a.wav": "", "data/my b.wav": "", "list": content})
    assert found("list", "id", "references", "fault") == [("a", (), None), ("my_b", (), None)]


def test_stretches_of_one_file_are_numbered_by_their_times():
    rows = [{"audio_filepath": "a.wav", "offset": offset, "duration": 2} for offset in (7.5, 0)]
    write(
        {
            "a.wav": "",
            "m.json": "\n".join(map(json.dumps, rows)),
            "m.csv": "path;start;end\na.wav;7,5;9,5\na.wav;0;2",
            "begin.csv": "path,begin_time,stop\na.wav,7.5,9.5\na.wav,0,2",
        }
    )
    for name in "m.json", "m.csv", "begin.csv":
        assert found(name, "id", "whole", "offset", "duration") == [
            ("a-part0002", "a", 7.5, 2),
            ("a-part0001", "a", 0, 2),
        ]


def test_a_text_that_is_empty_on_every_line_is_no_reference():
    write({"a.wav": "", "b.wav": "", "none.csv": "path,text\na.wav,\nb.wav,"})
    write({"some.csv": "path,text\na.wav,\nb.wav,yes"})
    assert found("none.csv", "references") == [((),), ((),)]
    assert found("some.csv", "references") == [(("",),), (("yes",),)]


def test_lines_of_different_channels_are_not_mixed():
    write({"a.wav": "", "m.csv": "id,path,channel\nleft,a.wav,0\nright,a.wav,1"})
    with pytest.raises(InputError, match="names several channels"):
        found("m.csv", "id")


def test_a_kaldi_folder_and_none_of_its_commands_is_run():
    scp = "r1 audio/a.wav\nr2 flac -c -d -s audio/b.flac |\nr3 touch ran |\n"
    write({"recipe/audio/a.wav": "", "recipe/audio/b.flac": "", "recipe/data/dev/wav.scp": scp})
    write(
        {
            "recipe/data/dev/segments": "u1 r1 1.5 2\nu2 r2 3 -1\nu3 r3 0 1\n",
            "recipe/data/dev/text": "u1 a b\nu2\n",
        }
    )
    first, second, third = find_recordings("recipe/data/dev", True)
    assert (first.id, first.whole, first.offset, first.duration, first.references) == (
        "u1",
        "r1",
        1.5,
        0.5,
        ("a b",),
    )
    assert (second.path.name, second.duration, second.references, second.fault) == (
        "b.flac",
        None,
        ("",),
        None,
    )
    assert "wav.scp:3: is a command" in third.fault and not Path("ran").exists()


def test_a_missing_file_is_the_fault_of_its_own_line():
    write({"a.wav": "", "list": "a.wav\nb.wav\n"})
    [(sound,), (fault,)] = found("list", "fault")
    assert sound is None and fault.startswith("list:2: names 'b.wav', which is no file")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"text": "a"}\n', "m:1: names no audio file"),
        ('{"path": "a.wav"}\n{"path": \n', "m:2: is not JSON"),
        ('{"path": "a.wav", "offset": -1}\n', "m:1: its start is -1"),
        ("path,start,end\na.wav,2,1\n", "m:2: ends at 1 s"),
        ("path;offset\na.wav;1,500\n", "m:2: the comma"),
        ("id,path\nx,a.wav\nx,a.wav\n", "has the id x"),
        ("a.wav\t1\t2\n", "m:1: has several fields"),
        ("Dear diary,\nnothing.\n", "m: is neither audio nor a manifest"),
        ('# calls\n{"path": "a.wav"}\n', "m:1: is not JSON"),
        ("", "m: names no recording"),
    ],
)
def test_a_malformed_manifest(content, cause):
    write({"a.wav": "", "m": content})
    with pytest.raises(InputError, match=cause):
        find_recordings("m", True)


def test_audio_and_scores_are_not_taken_for_each_other():
    write(["audio/a.wav", "scores/a.npy"])
    with pytest.raises(InputError, match="holds audio; give an acoustic model"):
        find_recordings("audio", False)
    with pytest.raises(InputError, match="holds scores; leave acoustic= out"):
        find_recordings("scores", True)
    with pytest.raises(InputError, match="cannot be this ndarray"):
        find_recordings(SCORES, True)


def test_every_kind_of_file_of_scores():
    np.save("a.npy", SCORES)
    np.savez_compressed("b.npz", logits=SCORES)
    np.savez("c.npz", c1=SCORES, same=SCORES)
    torch.save(torch.tensor(SCORES), "d.pt")
    torch.save(
        {"e1": torch.tensor(SCORES), "same": torch.tensor(SCORES)},
        "e.pt",
        _use_new_zipfile_serialization=False,
    )
    save_file({"f1": SCORES}, "f.safetensors")
    recordings = find_recordings(".", False)
    assert [each.id for each in recordings] == ["a", "b", "c1", "c-same", "d", "e1", "e-same", "f1"]
    with ScoreReader() as reader:
        for each in recordings:
            assert_array_equal(np.asarray(reader.read(each)), SCORES)


class _LeavesATrace:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_no_object_is_unpickled():
    objects = np.array([_LeavesATrace()])
    np.save("a.npy", objects)
    np.savez("b.npz", sound=SCORES, bad=objects)
    torch.save({"x": _LeavesATrace()}, "c.pt")
    Path("d.npy").write_bytes(pickle.dumps(objects))
    a, sound, bad, c, d = find_recordings(".", False)
    with ScoreReader() as reader:
        assert_array_equal(reader.read(sound), SCORES)
        with pytest.raises(InputError, match=r"b.npz\[bad\]: holds pickled"):
            reader.read(bad)
    assert "a.npy: holds pickled" in a.fault and "c.pt: holds pickled" in c.fault and "d.npy: " in d.fault
    assert not Path("unpickled").exists()

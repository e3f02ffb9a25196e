from pathlib import Path

import pytest

from cslm import InputError
from rescoring.nbest.formats.base import WritableFormat
from rescoring.nbest.formats.catalogue import LIST_FORMATS, OUT_FORMATS, all_formats
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_nbest
from tests.rescoring.nbest.toolkits import save

MANUAL = (Path(__file__).parents[3] / "docs/reference/lists.md").read_text()


def read(tmp_path, files, earlier=None, has_scores=True, **keys):
    save(files, tmp_path)
    return read_nbest(
        tmp_path / next(iter(files)),
        ReadingSettings(**keys).after(ReadingSettings(format=earlier, has_scores=has_scores)),
    )


def test_the_table_agrees_with_its_classes_and_the_manual():
    assert {each.name for each in all_formats() if isinstance(each, WritableFormat)} == set(OUT_FORMATS)
    assert {key for each in all_formats() for key in each.own_keys} <= vars(ReadingSettings()).keys()
    assert [name for name in LIST_FORMATS if f"{name}`" not in MANUAL] == []


@pytest.mark.parametrize(
    ("line", "earlier", "expected"),
    [
        ("0 ||| a ||| x=1 ||| 1", None, "joshua"),
        ("0 ||| a ||| x=1 ||| 1", "cdec", "cdec"),
        ("0 ||| a ||| x= 1 ||| 1", "cdec", "moses"),
        ("0 ||| a ||| F0= 1 ||| 1", None, "moses"),
        ("0 ||| a ||| F0= 1 ||| 1", "marian", "marian"),
        ("0 ||| a ||| LM0= 1 ||| 1", "marian", "moses"),
        ("0 ||| a ||| F0=1 ||| 1", "moses", "marian"),
        ("0 ||| 5 ||| 0-0 ||| F0= 1 ||| 1", None, "marian"),
        ("0 ||| a ||| |||\t1", None, "moses"),
        ("S-0\ta ||| b\nH-0\t-1\ta", None, "fairseq"),
        ('{"hypotheses": ["a ||| b"]}', None, "jsonl"),
        ('{"input": "a", "hypotheses": ["a"]}', None, "jsonl"),
        ('[{"input": ["a"], "hypotheses": 1}]', None, "hyporadise"),
        ('{"hyp_1": 1, "hypotheses": ["a"]}', "jsonl", "jsonl"),
        ('{"hypotheses": ["a", "b"], "scores": [-1, -2]}', None, "ctranslate2-json"),
        ('{"scores": [-1, -2], "hypotheses": ["a", "b"]}', None, "ctranslate2-json"),
        ('{"scores": [1], "hyps": ["a"], "hypotheses": [{"text": "a"}]}', None, "jsonl"),
        ('{"input": ["a"], "output": "a"}', None, "hyporadise"),
        ("0 ||| a , text , key , b ||| F= 1 ||| 1", None, "moses"),
        ("0 ||| a ||| -3", None, "zmert"),
        ("a.wav ||| a ||| LM0= -3", "moses", "zmert"),
        ("u-1 a", "kaldi", "kaldi"),
    ],
)
def test_a_file_that_resembles_two_formats(tmp_path, line, earlier, expected):
    has_scores = not (earlier and expected in ("jsonl", "kaldi", "zmert"))
    assert read(tmp_path, {"list": [line]}, earlier, has_scores).format == expected


def test_beams_are_not_taken_for_kaldis_text(tmp_path):
    assert read(tmp_path, {"list": ["\t-1"], "ac_cost": []}, "kaldi", beam_size=1).format == "nemo"


@pytest.mark.parametrize("earlier", [None, "kaldi", "moses"])
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"list": [" "]}, "the file is empty"),
        ({"list": ["made by hand", "\\data\\", "ngram 1=1"]}, "is a language model"),
        ({"1best_recog/text": ["u-1 a"]}, "is one rank of ESPnet's lists"),
        ({"list": ['{"audio_filepath": "a.wav"}']}, "is a NeMo manifest"),
        ({"list": ['{"hyp_1": "a ||| b", "beams": [[]]}']}, "unclear kind.*mlm-scoring, nemo-manifest$"),
        ({"list": ["{'alternatives': [{'text': 'a'}]}"]}, "as Python prints them"),
        ({"list": ['{"result": [{"conf": 1, "word": "a"}], "text": "a"}']}, "call SetMaxAlternatives"),
        ({"list": ['{"RecognitionStatus": "Success", "DisplayText": "A."}']}, "ask for the detailed format"),
        ({"list": ['{"segments": [{"text": "a", "avg_logprob": -1}]}']}, "is Whisper's transcript"),
    ],
)
def test_other_files_are_told_for_what_they_are(tmp_path, files, earlier, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, files, earlier)


@pytest.mark.parametrize("name", LIST_FORMATS)
def test_a_missing_file_or_an_empty_folder_is_refused_in_any_format(tmp_path, name):
    with pytest.raises(InputError, match="no such file"):
        read_nbest(tmp_path / "missing", ReadingSettings(format=name))
    with pytest.raises(InputError, match=f"holds no {name} list|Is a directory"):
        read_nbest(tmp_path, ReadingSettings(format=name))

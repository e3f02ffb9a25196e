"""What is particular to each format of JSON records, and to the plain lines of the same toolkits."""

import json
import math

import pytest

from cslm import InputError
from cslm.runtime.decisions import recorded_decisions
from rescoring.nbest.references import read_reference_file
from tests.rescoring.nbest.test_formats import contents, lists_for, read, values
from tests.rescoring.nbest.toolkits import WITH_REFERENCES, WRITERS, save


def texts(tmp_path, record, **keys):
    return list(read(tmp_path, record if isinstance(record, str) else json.dumps(record), **keys).texts)


@pytest.mark.parametrize(
    "record",
    [
        {"input1": "a b", "input2": "a c. a d."},
        {"input1": "a b.", "input2": "a c. a d", "input": "a b"},
        {"input1": "a b", "input2": "a c\na d"},
        {"input1": "a b", "input2": ["a c", "a d"]},
        {"hypothesis": ["a b", "a c", "a d"], "input1": "a b", "input2": "a c. a d."},
    ],
)
@pytest.mark.parametrize("key", ["output", "transcription"])
def test_hyporadises_variants(tmp_path, record, key):
    nbest = read(tmp_path, json.dumps([record | {key: "a c"}]))
    assert (list(nbest.texts), nbest.references) == (["a b", "a c", "a d"], [["a c"]])


def test_whispers_tokens_become_text(tmp_path):
    tokens = ["<|0.00|>", "\u0120un", "\u0120caf", "\u00c3", "\u00a9", ".", "<|1.20|>"]
    assert texts(tmp_path, {"sequences": [tokens], "scores": [-0.3]}) == ["un café."]


@pytest.mark.parametrize(
    "output",
    [
        {"rec_text": "red door<eos>", "rec_token": "r e d <space> d o o r <eos>", "text": "a door"},
        {"rec_text": "\u2581red\u2581door<eos>", "text": "a door"},
        {"rec_text": "reddoor<eos>", "rec_token": "red door <eos>", "text": "a door", "token": "a door"},
    ],
    ids=["characters", "subwords", "words"],
)
def test_espnet1s_units_become_words(tmp_path, output):
    assert texts(tmp_path, {"utts": {"u": {"output": [output | {"score": -1}]}}}) == ["red door"]


def test_sockeyes_costs_and_its_empty_line(tmp_path):
    lines = [
        '{"scores": [[0.5, 9], [0.75, 1]], "sentence_id": 1, "translations": ["a", "b"]}',
        '{"score": -Infinity, "sentence_id": 2, "translation": ""}',
        '{"scores": [0.25, Infinity], "sentence_id": 3.0, "translations": ["c", "d"]}',
    ]
    expected = [("1", ["a", "b"], [-0.5, -0.75]), ("2", [""], [0]), ("3", ["c", "d"], [-0.25, -40.25])]
    assert contents(read(tmp_path, {"list": lines})) == expected


def test_hyprs_parts_are_features(tmp_path):
    record = {"hyps": ["a"], "att_score": [-1], "ctc_score": [-2], "lm_score": [-3], "score": [-4]}
    expected = {"Score0": [-4], "Attention0": [-1], "CTC0": [-2], "LM0": [-3], "WordPenalty0": [-1]}
    assert values(read(tmp_path, json.dumps(record))) == expected


def test_a_manifest_with_beams_may_be_named_twice(tmp_path):
    line = '{"text": "a", "beams": [["a", -1], ["b", -2]]}'
    assert texts(tmp_path, line, manifest=tmp_path / "list") == ["a", "b"]


def test_wenet_has_no_line_for_an_empty_hypothesis(tmp_path):
    nbest = read(tmp_path, "wav u\nwav v\ncandidate -1.5 a b\ncandidate -inf c")
    assert contents(nbest) == [("u", [""], [0]), ("v", ["a b", "c"], [-1.5, -41.5])]


def test_ctranslate2s_scores_show_the_size_of_its_lists(tmp_path):
    def lines(size, count):
        return {"list": [f"{-0.5 - rank} ||| a" for _ in range(count) for rank in range(size)]}

    assert read(tmp_path, lines(5, 2)).offsets.tolist() == [0, 5, 10]
    assert len(read(tmp_path, lines(4, 12)).ids) == 12
    with pytest.raises(InputError, match="give its num_hypotheses as beam_size="):
        read(tmp_path, lines(4, 2))  # these could be lists of two
    with pytest.raises(InputError, match="list:5: has a better score"):
        read(tmp_path, lines(4, 3), beam_size=3)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a\n\nc\nd", [["a", ""], ["c", "d"]]),
        ("a\nb\n\nc\nd\n", [["a", "b"], ["c", "d"]]),
        ("a\nb\nc\nd\n", [["a", "b"], ["c", "d"]]),
    ],
    ids=["an empty hypothesis", "a gap after each list", "a blank last line"],
)
def test_blank_lines_among_plain_ones(tmp_path, content, expected):
    assert [own for _, own, _ in contents(read(tmp_path, content, beam_size=2))] == expected


def test_three_fields_keep_their_features_and_go_by_rank(tmp_path):
    with recorded_decisions() as said:
        nbest = read(tmp_path, "0 ||| a b ||| -3 -1\n0 ||| c ||| 4 -0.5")
    assert values(nbest) == {"F0": [-3, 4], "F1": [-1, -0.5], "WordPenalty0": [-2, -1]}
    assert nbest.totals == pytest.approx([0, -math.log(2)]) and "has no totals" in said[0]


@pytest.mark.parametrize("name", sorted({*WITH_REFERENCES} - {"nemo"}))
def test_a_list_serves_as_a_file_of_references(name, tmp_path):
    lists = lists_for(name, 0)
    path = save(WRITERS[name](lists[::-1] if name == "fairseq" else lists), tmp_path)
    file = read_reference_file(path).reference_sets()[0]
    assert list(file.texts) == [reference for _, reference, _ in lists]
    assert [each.removesuffix(".wav") for each in file.names()] == [sentence for sentence, _, _ in lists]


@pytest.mark.parametrize(
    "content",
    [
        "id,hyp\nu1,a b\nu1,a c\nu2,d e",
        "id,text,score\nu1,a b,-1\nu1,a c,-2\nu2,d e,-1",
        "id\trank\ttranscript\nu1\t1\ta b\nu1\t2\ta c",
        "id,hyp_1,hyp_2\nu1,a b,a c\nu2,d e,d f",
        "id,hypotheses\nu1,\"['a b', 'a c']\"",
        '{"translations": ["a b", "a c"], "scores": [[1], [2]]}\n' * 3,
        '{"RecognitionStatus": "Success", "NBest": [{"Lexical": "a b"}, {"Lexical": "a c"}]}\n' * 3,
        '{"alternatives": [{"confidence": 9, "text": "a b"}, {"confidence": 8, "text": "a c"}]}\n' * 3,
        "".join(f"{number // 2} ||| a b ||| -1 -2\n" for number in range(12)),
    ],
    ids=lambda content: content[:20],
)
def test_hypotheses_are_never_taken_for_references(tmp_path, content):
    with recorded_decisions() as said, pytest.raises(InputError, match="list without references"):
        read_reference_file(save({"list": content.splitlines()}, tmp_path))
    assert not said


@pytest.mark.parametrize(
    "content",
    [
        "id,text\nu1,a b\nu1,a c",
        "id,reference,score\nu1,a b,1\nu1,a c,0.5",
        "id,audio,text,confidence\nu1,call.wav,a b,0.9\nu2,call.wav,a c,0.8",
        "id,hypothesis,score\nu1,a b,-1\nu2,a c,-2",
    ],
)
def test_references_may_look_like_a_list(tmp_path, content):
    with recorded_decisions() as said:
        assert list(read_reference_file(save({"list": content.splitlines()}, tmp_path)).texts) == [
            "a b",
            "a c",
        ]
    assert len(said) == 1


@pytest.mark.parametrize(
    ("content", "keys", "cause"),
    [
        ("a\nb\nc", {}, "give that as beam_size="),
        ("a\nb\nc", {"beam_size": 2}, "its 3 lines cannot fill lists of 2"),
        (f"{'a' * 99}\nb\n\n" * 3000 + "e\nf\ng", {"beam_size": 2}, "list:9003: is not blank"),
        ("a b -1.5\na c -2.5", {"beam_size": 2}, "seem to hold a score"),
        ("-1.5 a b\n-2.5 a c", {"beam_size": 2}, "seem to hold a score"),
        ("utt_01 a b\nutt_01 a c\nutt_02 d e\nutt_02 d f", {"beam_size": 2}, "start with an id"),
        ("wav u\ncandidate a b", {}, "list:2: is not a line of WeNet's"),
        ('[{"input1": "mr. b", "input2": "mr. c. mr. d."}]', {}, "full stops divide its hypotheses"),
        ('{"hyps": ["a"], "score": [-1]}\n{"hyps": "a"}', {}, "list:2: each list must read"),
        ('{"beams": [["a", -1]]}', {"manifest": "other"}, "is itself a manifest"),
        ('{"beams": [["a", -1]]}', {"segments": "join"}, "segments=: is for vosk"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes(tmp_path, content, keys, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content, **keys)

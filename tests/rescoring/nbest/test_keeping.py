"""What a list keeps on its way through reading and writing."""

import codecs
import json
from io import BytesIO

import numpy as np
import pytest

from cslm import InputError
from cslm.runtime.decisions import recorded_decisions
from rescoring.jobs.rerank import write_best
from rescoring.nbest.options import ReadingSettings, output_format
from rescoring.nbest.reading import read_nbest
from rescoring.nbest.writing import fitting_format, write_nbest
from rescoring.tuning.weights import Weights
from tests.rescoring.nbest.toolkits import WRITERS, random_lists, save


@pytest.fixture
def read(tmp_path):
    def read(content, **keys):
        (tmp_path / "list").write_text(content if isinstance(content, str) else json.dumps(content))
        return read_nbest(tmp_path / "list", ReadingSettings(**keys))

    return read


def written(nbest, out_format):
    write_nbest(nbest, file := BytesIO(), out_format)
    return file.getvalue().decode()


def test_other_keys_pass_through_json_lines(read):
    hypothesis = {"text": "lamp on", "score": -1.0, "ends": [0.5, 1.0], "input": None}
    entry = {"id": "u", "toolkit": "mine", "speaker": {"age": 7}, "refs": ["a"], "hypotheses": [hypothesis]}
    nbest = read(entry)
    hypothesis["features"] = {"Score0": -1, "WordPenalty0": -2}
    assert json.loads(written(nbest, "jsonl")) == entry
    bare = read({"hypotheses": ["lamp on"]})
    with recorded_decisions() as said:
        written(nbest, "moses")
        written(bare, "moses")
    (line,) = said
    assert "references" in line and "'speaker'" in line and "out_format=jsonl" in line


def test_other_keys_of_documents_reach_json_lines(read):
    entry = json.loads(written(read([{"id": "x7", "input": ["a"], "accent": "north"}]), "jsonl"))
    assert (entry["id"], entry["original_id"], entry["accent"]) == ("0", "x7", "north")
    entry = json.loads(written(read({"u": {"noisy": True, "hyp_1": {"text": "a", "lm": -2}}}), "jsonl"))
    assert entry["noisy"] and entry["hypotheses"][0]["lm"] == -2


def test_factors_and_further_fields_pass_through_json_lines_and_back(read):
    line = "0 ||| lamp|N |0-0| on|P |1-1| ||| w= -2 ||| -1 ||| 0=0 1=1 ||| 0-0 1-1\n"
    as_json = written(read(line), "jsonl")
    assert json.loads(as_json)["hypotheses"][0]["text"] == "lamp on"
    assert written(read(as_json), "moses") == line


def test_cdecs_further_field_is_kept_and_its_absent_features_stay_zero(read):
    line = written(read("0 ||| a ||| Glue=1 WordPenalty=-2 ||| -1 ||| 0.25\n"), "moses")
    assert line == "0 ||| a ||| Glue= 1 WordPenalty= -2 ||| -1 ||| 0.25 ||| toolkit= joshua\n"
    assert written(read(line), "moses") == line
    assert Weights({"Glue": (2.0,), "PassThrough": (1.0,)}).scores(read(line)).tolist() == [2]


@pytest.mark.parametrize("text", ["on|off", "won |3-0| away", "<|de|> <|translate|>", "a ||| b"])
def test_bars_that_moses_would_misread_are_refused(read, text):
    nbest = read([{"input": ["plain", text]}])
    with pytest.raises(InputError, match="out_format=jsonl"):
        written(nbest, "moses")
    assert list(read(written(nbest, fitting_format(nbest))).texts) == ["plain", text]


def test_scores_too_small_for_five_decimals_are_refused_if_the_ranking_needs_them(read):
    def listed(*scores):
        return read({"hypotheses": [{"text": "a", "score": score} for score in scores]})

    with pytest.raises(InputError, match="beyond 5 decimals; give out_format=jsonl"):
        written(listed(1e-9, 1e-7), "moses")
    assert written(listed(-3.000002, -3.000001), "moses")


@pytest.mark.parametrize("text", ["o n | o f f |", "on|off switch", "|3-", "|"])
def test_harmless_bars_are_written(read, text):
    nbest = read([{"input": [text]}])
    assert fitting_format(nbest) == "moses" and list(read(written(nbest, "moses")).texts) == [text]


@pytest.mark.parametrize(
    ("out", "key", "list_format", "expected"),
    [
        ("x.rescored", None, "jsonl", "jsonl"),
        ("-", None, "jsonl", "jsonl"),
        ("x.nbest.gz", None, "jsonl", "moses"),
        ("x.100best", None, "jsonl", "moses"),
        ("x.jsonl", "moses", "jsonl", "moses"),
        ("x.rescored", None, "espnet", "moses"),
        ("x.json.xz", None, "moses", "jsonl"),
    ],
)
def test_the_output_format(out, key, list_format, expected):
    assert output_format(out, key, list_format) == expected


@pytest.mark.parametrize(
    "content",
    [
        {"hypotheses": [{"text": "lamp on", "features": {"Mine0": 4}}]},
        "0 ||| lamp on ||| Mine0= 4 ||| -1",
        "0 ||| lamp on ||| Mine0=4 ||| -1",
    ],
)
def test_every_list_has_a_length_term_which_weights_may_lack(read, content):
    nbest = read(content)
    assert (list(nbest.names), nbest.features.tolist()) == (["Mine0", "WordPenalty0"], [[4, -2]])
    assert Weights({"Mine0": (0.5,)}).scores(nbest).tolist() == [2]


@pytest.mark.parametrize("features", ["WordPenalty0= -2", "w: -2", "WordPenalty=-0.87", "Words0= 2"])
def test_a_decoders_own_length_term_is_enough(read, features):
    assert len(read(f"0 ||| lamp on ||| {features} ||| -1").names) == 1


def test_weights_from_before_a_word_count_was_written_still_find_their_length_term(read):
    weights = Weights({"WordPenalty0": (1.0,), "WordCount0": (0.25,)})
    assert weights.scores(read("0 ||| lamp on ||| WordCount0= 2 ||| -1")).tolist() == [-1.5]


def test_marians_lists_are_written_with_a_word_count_once(read):
    line = written(read("0 ||| lamp on ||| F0= -3 ||| -1").with_features({"New0": np.ones(1)}), "moses")
    assert line == "0 ||| lamp on ||| F0= -3 WordPenalty0= -2 New0= 1 ||| -1\n"
    assert written(read(line), "moses") == line


@pytest.mark.parametrize(
    ("lines", "last", "lost"),
    [
        (
            ["0 ||| a ||| F0= -21.5 ||| -21.5", "0 ||| b ||| F0= -23.25 ||| -23.25"],
            "0 ||| c ||| F0= -31.75 ||| -31.75",
            4,
        ),
        (["0 ||| a ||| F0= -2 ||| -4", "1 ||| b ||| F0= -3 ||| -6"], "1 ||| c ||| F0= -8 ||| -16", 1),
        (
            ["0 ||| a ||| F0= -9 ||| -10.5", "0 ||| b ||| F0= -2 ||| -11.25"],
            "0 ||| c ||| F0= -5 ||| -12.5",
            3,
        ),
        (["0 ||| a ||| x=-2 ||| -4", "0 ||| b ||| x=-3 ||| -6"], "0 ||| c ||| x=-8 ||| -16", 1),
    ],
)
def test_a_cut_inside_the_last_total(read, lines, last, lost):
    with pytest.raises(InputError, match=r"list:3: .*truncated"):
        read("\n".join([*lines, last[:-lost]]))
    assert len(read("\n".join([*lines, last]))) == len(read("\n".join([*lines, last[:-lost], ""]))) == 3


@pytest.mark.parametrize("scores", ["u tensor(-1.5)\nv tensor(-2.5)\nw tensor(-1", "u -1.5\nv -2.5\nw -1"])
def test_a_cut_inside_a_folders_last_score(tmp_path, scores):
    path = save({"list/1best_recog/text": ["u a", "v b", "w c"]}, tmp_path)
    (path / "1best_recog/score").write_text(scores)
    with pytest.raises(InputError, match="truncated"):
        read_nbest(path)


def test_espnets_text_without_tags_is_preferred(tmp_path):
    files = {"list/1best_recog/text": ["u <deu><asr> licht an"], "list/1best_recog/score": ["u -1"]}
    assert list(read_nbest(save(files, tmp_path)).texts) == ["<deu><asr> licht an"]
    save({"list/1best_recog/text_nospecial": ["u licht an"]}, tmp_path)
    assert list(read_nbest(tmp_path / "list").texts) == ["licht an"]


def test_quotes_that_a_table_writer_added_are_not_words(read):
    assert list(read('"say ""on"""\t-1\n"on"\t-2\nan\t-3\n', beam_size=3).texts) == ['say "on"', '"on"', "an"]
    assert list(read('"on"\t-1\n""\t-2\n', beam_size=2).texts) == ["on", ""]


def test_fairseqs_references_are_unusable_where_it_hid_words(read):
    assert read("T-0\ta lamp\nH-0\t-1\ta lamp").own_references() == [["a lamp"]]
    nbest = read("T-0\ta <<unk>>\nH-0\t-1\ta lamp")
    for each in (nbest, read(written(nbest, "jsonl"))):
        with pytest.raises(InputError, match=r"<<unk>>.* dev.refs="):
            each.own_references("dev.refs")


@pytest.mark.parametrize("name", ["moses", "marian", "joshua", "fairseq", "espnet", "kaldi", "nemo", "jsonl"])
def test_byte_order_marks_where_files_were_joined_change_nothing(name, tmp_path):
    def read(encode):
        path = save(WRITERS[name](random_lists(0, size=3)), tmp_path, encode)
        return written(
            read_nbest(path, ReadingSettings(manifest=tmp_path / "manifest" if name == "nemo" else None)),
            "jsonl",
        )

    assert read(lambda rows: b"".join(codecs.BOM_UTF8 + f"{row}\n".encode() for row in rows)) == read(
        lambda rows: "".join(f"{row}\n" for row in rows).encode()
    )


@pytest.mark.parametrize(
    ("ids", "keys", "expected", "notices"),
    [
        ("2 0 1", {}, "t0 t1 t2", 0),
        ("1 2", {}, "t1 t2", 0),
        ("3 0", {}, "t0 - - t3", 1),
        ("3 0", {"with_ids": False}, "t0 - - t3", 1),
        ("3 0", {"with_ids": True}, "0:t0 3:t3", 0),
        ("1 2", {"toolkit": "fairseq"}, "- t1 t2", 1),
        ("1 3", {}, "1:t1 3:t3", 1),
        ("0 7001", {}, "0:t0 7001:t7001", 1),
        ("0 7001", {"with_ids": False}, "t0 t7001", 0),
    ],
)
def test_a_sentence_without_a_list_shifts_no_line(ids, keys, expected, notices):
    with recorded_decisions() as said:
        write_best({name: f"t{name}" for name in ids.split()}, file := BytesIO(), **keys)
    assert (
        " ".join(line.replace(" ", ":") or "-" for line in file.getvalue().decode().splitlines()) == expected
    )
    assert len(said) == notices

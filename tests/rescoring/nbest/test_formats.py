import gzip
import math
from contextlib import suppress
from io import BytesIO
from itertools import pairwise, product
from random import Random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cslm import InputError
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_nbest, read_windows
from rescoring.nbest.writing import write_nbest
from rescoring.tuning.weights import Weights
from tests.rescoring.nbest.toolkits import (
    EVENLY_SIZED,
    NAMED,
    SPEECH,
    WITH_REFERENCES,
    WITHOUT_SCORES,
    WORDS,
    WRITERS,
    random_lists,
    reading_for,
    save,
)

TRIM_ANY_SPACE = ("table", "hyporadise-csv", "faster-whisper", "hypr", "nemo-manifest")
SAVINGS = {
    "clean": lambda rows: "".join(f"{row}\n" for row in rows).encode(),
    "windows": lambda rows: "\r\n".join(rows).encode("utf-8-sig"),
    "spaces": lambda rows: "".join(f"\n{row}  \n \n" for row in rows).encode(),
}
EACH_FORMAT = pytest.mark.parametrize("name", WRITERS)


def lists_for(name, seed):
    words = [word for word in WORDS if word.isprintable()] if name in TRIM_ANY_SPACE else WORDS
    return random_lists(seed, size=3 if name in EVENLY_SIZED else None, named=name in NAMED, words=words)


def contents(*windows):
    return [
        (sentence, list(nbest.texts.take(slice(*rows))), nbest.totals[slice(*rows)].round(4).tolist())
        for nbest in windows
        for sentence, rows in zip(nbest.ids, pairwise(nbest.offsets), strict=True)
    ]


def values(nbest):
    return {name: nbest.features[:, columns].squeeze(1).tolist() for name, columns in nbest.names.items()}


def read(tmp_path, content, **keys):
    files = content if isinstance(content, dict) else {"list": [content]}
    return read_nbest(save(files, tmp_path), ReadingSettings(**keys))


@pytest.mark.parametrize(  # among plain lines, a blank one is a hypothesis
    ("name", "saving"),
    [(name, how) for name, how in product(WRITERS, SAVINGS) if name != "plain" or how == "clean"],
)
@pytest.mark.parametrize("seed", range(2))
def test_what_a_toolkit_writes_is_recognised_and_reads_back(name, saving, seed, tmp_path):
    lists = lists_for(name, seed)
    path, reading = save(WRITERS[name](lists), tmp_path, SAVINGS[saving]), reading_for(name, tmp_path)
    expected = [
        (
            sentence,
            [text for text, _ in hyps],
            [
                round(-math.log(rank), 4) if name in WITHOUT_SCORES else hyps[rank - 1][1]
                for rank in range(1, len(hyps) + 1)
            ],
        )
        for sentence, _, hyps in lists
    ]
    nbest = read_nbest(path, reading)
    assert contents(nbest) == expected
    assert nbest.references == ([[ref] for _, ref, _ in lists] if name in WITH_REFERENCES else None)
    windows = list(read_windows(path, 300, reading_for(name, tmp_path, format=name)))
    assert len(windows) > 1 and contents(*windows) == expected
    assert all(window.names == nbest.names for window in windows)


@EACH_FORMAT
@pytest.mark.parametrize("out_format", ["moses", "jsonl"])
def test_each_output_format_holds_any_list(name, out_format, tmp_path):
    nbest = read_nbest(save(WRITERS[name](lists_for(name, 5)), tmp_path), reading_for(name, tmp_path))
    nbest = nbest.with_features({"New0": np.arange(len(nbest)) / 3})
    with gzip.open(tmp_path / "out.gz", "wb") as file:
        write_nbest(nbest, file, out_format)
    again = read_nbest(tmp_path / "out.gz")
    assert (again.ids, list(again.texts), again.names.keys()) == (
        nbest.ids,
        list(nbest.texts),
        nbest.names.keys(),
    )
    for feature, columns in nbest.names.items():
        assert_allclose(again.features[:, again.names[feature]], nbest.features[:, columns], atol=1e-5)
    assert again.is_speech == nbest.is_speech == (name in SPEECH)
    assert again.omits_zeros == nbest.omits_zeros == (name == "joshua")
    assert (nbest.format, again.format) == (name, out_format)
    assert_allclose(again.totals, nbest.totals, atol=1e-5)
    assert again.references == (nbest.references if out_format == "jsonl" else None)


@EACH_FORMAT
def test_damage_gives_one_line_or_a_sound_list(name, tmp_path):
    random, files = Random(0), WRITERS[name](lists_for(name, 1))
    path, refusals = save(files, tmp_path), 0
    pieces = [
        b"",
        b"\xff",
        b"\n",
        b"|||",
        b"\t",
        b"=",
        b"nan",
        b"1e999",
        b'"',
        b"[",
        b"null",
        b"\\ud800",
        b"-",
    ]
    for _ in range(100):
        victim = tmp_path / random.choice(sorted(files))
        clean = victim.read_bytes()
        at, cut = random.randrange(len(clean)), random.choice([0, 1, 5, len(clean)])
        victim.write_bytes(clean[:at] + random.choice(pieces) + clean[at + cut :])
        try:
            nbest = read_nbest(path, reading_for(name, tmp_path, format=random.choice([None, name])))
            assert np.isfinite(nbest.features).all() and np.isfinite(nbest.totals).all()
            assert np.diff(nbest.offsets).min() > 0 and len(list(nbest.texts)) == len(nbest)
        except InputError as error:
            refusals += 1
            assert "\n" not in str(error) and str(tmp_path) in str(error)
        victim.write_bytes(clean)
    assert refusals


@EACH_FORMAT
def test_the_wrong_format_never_crashes(name, tmp_path):
    path = save(WRITERS[name](lists_for(name, 0)), tmp_path)
    for other in WRITERS:
        with suppress(InputError):
            assert len(read_nbest(path, reading_for(other, tmp_path, format=other)))


@pytest.mark.parametrize(
    ("content", "keys", "total", "features"),
    [
        ("0 ||| a ||| WordScores= -1 -2 F0= -3 ||| -1.5", {}, -1.5, {"F0": -3, "WordPenalty0": -1}),
        (
            "0 ||| a ||| 0-0 R2L_0= -4 ||| F0= -3 ||| -1.5",
            {},
            -1.5,
            {"F0": -3, "R2L-0": -4, "WordPenalty0": -1},
        ),
        (
            "0 ||| a ||| lm_0=-2 x=y=3 ||| -4 ||| 0.5",
            {},
            -4,
            {"lm-0": -2 * math.log(10), "x=y": 3, "WordPenalty0": -1},
        ),
        (
            "H-7\t-0.75\tdo@@ or\nD-7\t-0.75\tdoor\nP-7\t-0.5 -1 -0.75",
            {"format": "fairseq-tokens"},
            -0.75 * math.log(2),
            {"Score0": -0.75 * math.log(2), "Sum0": -2.25 * math.log(2), "WordPenalty0": -2},
        ),
        (
            {"list/words_text": ["u-1 1 2"], "list/acwt": ["u-1 100"], "list/lmwt.withlm": ["u-1 -3"]}
            | {"list/words.txt": ["a 1", "b 2"]},
            {"acoustic_scale": 0.1},
            -7,
            {"Acoustic0": -100, "Graph0": 3, "WordPenalty0": -2},
        ),
        ('{"hypotheses": ["a b c"]}', {}, 0, {"Score0": 0, "WordPenalty0": -3}),
    ],
)
def test_bases_signs_and_layouts(tmp_path, content, keys, total, features):
    nbest = read(tmp_path, content, **keys)
    assert nbest.totals == pytest.approx([total])
    assert {name: value for name, (value,) in values(nbest).items()} == pytest.approx(features)


@pytest.mark.parametrize("name", ["espnet", "fairseq"])
def test_an_impossible_hypothesis_comes_last(tmp_path, name):
    files = WRITERS[name]([("0", "", [("a", -math.inf), ("b", -5.0)])])
    assert contents(read(tmp_path, files)) == [("0", ["a", "b"], [-45, -5])]


def test_a_sorted_fairseq_file_is_the_same_list(tmp_path):
    (rows,) = WRITERS["fairseq"](random_lists(0)).values()
    by_label = sorted(rows, key=lambda row: row.split("\t")[0])
    assert contents(nbest := read(tmp_path, {"list": by_label})) == contents(read(tmp_path, {"list": rows}))
    assert "Sum0" not in nbest.names


def test_scattered_lines_are_brought_together(tmp_path):
    nbest = read(
        tmp_path, "b ||| 1 ||| F= 1 x_y= 5 ||| 1\na ||| 2 ||| F= 2 ||| 2\nb ||| 3 ||| F= 3 x_y= 6 ||| 3"
    )
    assert contents(nbest) == [("b", ["1", "3"], [1, 3]), ("a", ["2"], [2])]
    assert nbest.sparse.by_row() == {0: {"x_y": 5}, 1: {"x_y": 6}}


def test_sparse_features_and_tuples_pass_through_json_and_back(tmp_path):
    line = b"0 ||| a b ||| TM0= 1 2 w= -2 x_y= 5.5 ||| 1 ||| tuples= x||a|b\n"
    (tmp_path / "list").write_bytes(line)
    for out_format in ("jsonl", "moses"):
        write_nbest(read_nbest(tmp_path / "list"), written := BytesIO(), out_format)
        (tmp_path / "list").write_bytes(written.getvalue())
    assert written.getvalue() == line


def test_cdec_features_count_by_name_wherever_they_first_occur(tmp_path):
    rows = [f"{number} ||| a ||| Glue=1 ||| 0" for number in range(12_000)]
    nbest = read(tmp_path, {"list": [*rows, "x ||| a ||| PassThrough=2 ||| 0"]})
    assert list(nbest.names) == ["Glue", "WordPenalty0"]
    weights = Weights({"Glue": (0.5,), "PassThrough": (-3.0,), "Absent": (1.0,)})
    assert weights.scores(nbest)[-2:].tolist() == [0.5, -6]
    with pytest.raises(InputError, match="CSLM0, which the list lacks"):
        Weights({"CSLM0": (1.0,)}).scores(nbest)


@pytest.mark.parametrize(
    ("content", "keys", "cause"),
    [
        ("just a sentence", {}, "give format="),
        ("\\data\\\nngram 1=1", {}, "is a language model"),
        ('{"audio_filepath": "a.wav"}', {}, "give it as manifest="),
        ("0 ||| 5 ||| a b ||| GxAAAA== ||| -3", {}, "MIRA"),
        ("0 ||| a ||| x=1 ||| 1\n0 ||| a ||| x=b ||| 1", {}, "list:2: has a feature that is not"),
        ("a\t-1\nb\t-2\nc\t-3", {}, "give manifest= or beam_size="),
        ("a\t-1\nb\t-2\nc\t-3", {"beam_size": 2}, "its 3 rows cannot fill beams of 2"),
        (
            "u1\ta\t-1\nu1\tb\t-2",
            {"beam_size": 2},
            r"list:1: has 3 columns \('u1', 'a', '-1'\).*extra column",
        ),
        ("a\t-1\tu1\nb\t-2\tu1", {}, "list:1: has 3 columns"),
        ("a\t-1\n" * 30 + "7\tb\t-2", {"beam_size": 1}, "list:31: has 3 columns"),
        ("words\tlogp\na\t-1\nb\t-2", {}, "list:1: its first row, .*words.* is a header"),
        ("0\t1\na\t-1.5\nb\t-2.5", {"beam_size": 3}, "is a header"),
        ("words,logp\na,-1\nb,-2.5", {}, "seems to be CSV"),
        ("a\t\u22121.5\nb\t\u22122", {}, "list:1: ends in '\u22121.5', not in a score"),
        ("a\t-1,5\nb\t-2,25", {}, "decimal commas"),
        ("0 ||| a ||| x_y=1 x-y=2 ||| 1", {}, "'x_y' and 'x-y' would both be named x-y"),
        ("0 ||| a ||| x_y=1 ||| 1\n" * 12_000 + "1 ||| a ||| x-y=1 ||| 1", {}, "would both be named"),
        ("0 ||| a ||| x=1 y=1 x=2 ||| 1", {}, "the feature x occurs twice"),
        ("0 ||| a ||| F0=-1 R_1= 2 R-1= 3 ||| 1", {}, "would both be named R-1"),
        ('{"hypotheses": [{"text": "a", "score": -3e38}]}', {}, r"-3e\+38, too large .*1e\+13"),
        ("0 ||| a ||| ||| 1", {"beam_size": 2}, "is for .*nemo.* lists"),
        ("H-0\t-1\ta\nD-0\t-1\ta\nH-0\t-2\tb", {}, "2 H lines but 1 D"),
        ('{"u": {"hyp_1": {"text": "a"}}, "u": {}}', {}, "'u' occurs twice"),
        (
            '{"hypotheses": [{"text": "a", "score": null}, {"text": "b", "score": 1}]}',
            {},
            "list:1: in sentence 0, the score is not",
        ),
        (
            '[{"input": ["a"], "score": [1, 2]}, {"input": ["c", "d"], "score": [4]}]',
            {},
            "for each hypothesis",
        ),
        ('{"hypotheses": [{"text": "é", "score": -Infinity}]}', {}, "list:1: has NaN or Infinity"),
        ('[{"input": ["a"],\n"score": [NaN]}]', {}, "the score is not a finite number"),
        ('{"id": "a b", "hypotheses": ["a"]}', {}, "no sentence id"),
        ('{"hypotheses": "a b"}', {}, "each list must read"),
        ('{"hypotheses": ' + "[" * 100_000, {}, "cannot be read as JSON"),
        ({"list/text": ["u-1 5"], "list/ac_cost": ["u-1 1"], "list/lm_cost": ["u-1 1"]}, {}, "words.txt"),
        ({"list/text": ["u-1 a"], "list/ac_cost": ["u-1 1"]}, {}, "lacks lm_cost"),
        ({"list/1best_recog/text": ["u a", "v b"], "list/1best_recog/score": ["u 1"]}, {}, "v has a text or"),
        (
            {
                f"list/output.{job}/1best_recog/{name}": ["u 1"]
                for job in (1, 2)
                for name in ("text", "score")
            },
            {},
            "u is in .*output.1 too",
        ),
        ({"list/other": ["a"]}, {}, "holds neither"),
        ("0 ||| " + "a" * (2 << 20), {}, "list:1: is longer than 1 MB"),
        ("0 ||| a ||| ||| 1\n" * 1_100_000, {}, "more than 1,000,000 hypotheses"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes(tmp_path, content, keys, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content, **keys)


def test_nemo_rows_must_fill_the_manifests_beams(tmp_path):
    files = WRITERS["nemo"](random_lists(0, size=3))
    for rows, beam_size in ((17, None), (15, 3), (2, None)):
        with pytest.raises(InputError, match=f"its {rows} rows? cannot fill"):
            read(
                tmp_path,
                files | {"list": files["list"][:rows]},
                manifest=tmp_path / "manifest",
                beam_size=beam_size,
            )


def test_the_toolkits_own_files(shared_data):
    lists = {path.name: read_nbest(path) for path in (shared_data / "formats/nbest").glob("*.[nj]*")}
    assert len(lists) == 8
    aligned, scored = lists["marian-alignments.nbest"], lists["marian-word-scores.nbest"]
    assert list(aligned.texts) == list(scored.texts) and list(aligned.names) == ["F0", "WordPenalty0"]
    assert_allclose(aligned.features, scored.features, atol=1e-3)
    whisper = lists["hyporadise-common-voice.json.gz"]
    assert (len(whisper.ids), whisper.references[0]) == (2000, ["it was formed by floyd soileau"])

import bz2
import codecs
import gzip
import io
import lzma
import random
import re

import numpy as np
import pytest

from cslm.errors import InputError
from rescoring.nbest.reading import read_nbest, read_windows
from rescoring.nbest.writing import write_nbest

CLEAN = (
    b"0 ||| the red door  ||| LM0= -14.2 TM0= -1.1 -2 ||| -5.38\n"
    b"0 ||| a r\xc3\xa9d door  ||| LM0= -15 TM0= -1.5e-05 0 ||| -6\n"
    b"1 |||  ||| LM0= 0 TM0= 0 0 ||| 0\n"
)


@pytest.fixture
def saved(tmp_path):
    def save(data, name="list"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


def parsed_slowly(data):
    """Each line as (id, text, dense features, sparse features, total)."""
    rows = []
    for line in filter(bytes.strip, data.split(b"\n")):
        sentence, text, features, total = (field.strip() for field in line.split(b"|||")[:4])
        dense, sparse, label = {}, {}, None
        for token in (token.decode() for token in features.split()):
            if token[-1] in "=:":
                label = token[:-1]
            elif label and "_" in label:
                sparse[label] = float(token)
            else:
                dense.setdefault(label or f"F{len(dense)}", []).append(float(token))
        text = re.sub(rb"(^|\s+)\|\d+-\d+(,[^|]*)?\|", b"", text).strip()
        if all(b"|" in word[1:] for word in text.split()):
            text = re.sub(rb"(?<=\S)\|\S*", b"", text)
        rows.append((sentence.decode(), text.decode(), dense, sparse, float(total)))
    return rows


def rows_of(*windows):
    rows = []
    for nbest in windows:
        sparse = [{} for _ in range(len(nbest))]
        if entries := nbest.sparse:
            for row, number, value in zip(entries.rows, entries.numbers, entries.values, strict=True):
                sparse[row][entries.names[number]] = value
        added = "WordPenalty0" if nbest.has_added_length and "WordPenalty0" not in nbest.edited else None
        dense = [
            {name: row[at].tolist() for name, at in nbest.names.items() if name != added}
            for row in nbest.features
        ]
        ids = np.repeat(nbest.ids, np.diff(nbest.offsets)).tolist()
        rows += zip(ids, nbest.texts, dense, sparse, nbest.totals.tolist(), strict=True)
    return rows


def written(nbest):
    file = io.BytesIO()
    write_nbest(nbest, file)
    return file.getvalue()


def random_list(rng):
    mark = rng.choice(["=", ":", None])
    counts = {"LM0": 1, "TM0": rng.randint(1, 4), "w": 1}
    words = ["a", "door", "ズン", "|", "x|y", "-1", "LM0=", "|3-4|", "|10-12,wa=0-0 1-1 ,LM0= -2|", "|3-|"]

    def number():
        return rng.choice(["%g", "%.9f", "%+.2e", "%d", "%d."]) % (rng.gauss(0, 1) * 10 ** rng.randint(-6, 4))

    lines = []
    for sentence in rng.sample(range(30), rng.randint(1, 8)):
        for _ in range(rng.randint(1, 6)):
            groups = [[name + mark] if mark else [] for name in counts]
            for group, count in zip(groups, counts.values(), strict=True):
                group += [number() for _ in range(count)]
            for name in rng.sample(["WT_a~b", "pp_é", "x_=y"], rng.randint(0, 2) if mark else 0):
                groups.insert(rng.randint(0, len(groups)), [name + mark, number()])
            features = rng.choice([" ", "  ", "\t"]).join(token for group in groups for token in group)
            text = " ".join(rng.choices(words, k=rng.randint(0, 5)))
            rest = rng.choice(["", " ", " ||| 0=0 1-2=1 ||| 0-0 1-1 "])
            lines.append(
                f"{sentence}{rng.choice(['', ' '])}||| {text}  ||| {features} ||| {number()}{rest}\n"
            )
    return "".join(lines).encode()


@pytest.mark.parametrize("seed", range(40))
def test_random_lists_read_as_plain_python_reads_them_in_any_window(saved, seed):
    data = random_list(random.Random(seed))
    whole = read_nbest(saved(data))
    assert rows_of(whole) == parsed_slowly(data)
    assert written(whole) == data
    for window_bytes in (1, 300, 1000):
        windows = list(read_windows(saved(data), window_bytes))
        assert rows_of(*windows) == rows_of(whole)
        assert [sentence for window in windows for sentence in window.ids] == whole.ids


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the|DT café|NN|café", "the café"),
        ("the|DT |0-0| red|JJ door|NN |1-2|", "the red door"),
        ("either a|b or | c", "either a|b or | c"),
        ("a|b c", "a|b c"),
    ],
)
def test_factors_are_left_out_of_the_text_but_stay_in_the_line(saved, text, expected):
    data = f"0 ||| {text}  ||| LM0= 1 ||| 1\n".encode() * 2
    nbest = read_nbest(saved(data))
    assert list(nbest.texts) == [expected] * 2
    assert written(nbest) == data


def test_windows_are_filled_but_not_overfilled(saved):
    data = b"".join(b"%d ||| word ||| LM0= -1 ||| -2\n" % sentence * 3 for sentence in range(500))
    sizes = [len(written(window)) for window in read_windows(saved(data), 4000)]
    assert sum(sizes) == len(data)
    assert 3000 < min(sizes[:-1]) <= max(sizes) <= 4000


@pytest.mark.parametrize("seed", range(20))
def test_edited_lists_read_back_as_they_are_in_memory(saved, seed):
    nbest = read_nbest(saved(random_list(random.Random(seed))))
    rng = np.random.default_rng(seed)
    first, *_, last = nbest.names
    for names in (["New", last], ["Newer", first, "New"]):
        scales = 10.0 ** rng.integers(-6, 9, len(nbest))
        nbest = nbest.with_features({name: rng.normal(0, scales) for name in names})
    assert rows_of(read_nbest(saved(written(nbest)))) == rows_of(nbest)


@pytest.mark.parametrize(
    ("line", "replaced", "expected"),
    [
        (
            b"0 ||| a |0-0|  ||| a_b= 1 LM0= -1.50  w= 2 ||| -3 ||| 0-0 \r\n",
            "LM0",
            b"0 ||| a |0-0|  ||| a_b= 1 LM0= 7  w= 2 New= -0.25 ||| -3 ||| 0-0 \n",
        ),
        (b"0||| a ||| d: 0 0 lm: -1|||-3", "lm", b"0||| a ||| d: 0 0 lm: 7 New: -0.25|||-3\n"),
        (b"0 ||| a ||| -1 -2 ||| -3\n", "F1", b"0 ||| a ||| -1 7 New= -0.25 ||| -3\n"),
        (b"0 ||| a ||| ||| -3\n", "LM0", b"0 ||| a ||| LM0= 7 New= -0.25 ||| -3\n"),
    ],
)
def test_writing_changes_nothing_but_the_edited_features(saved, line, replaced, expected):
    edited = read_nbest(saved(line)).with_features({replaced: np.array([7]), "New": np.array([-0.25])})
    assert written(edited) == expected


def test_numbers_are_written_in_fixed_point_without_trailing_zeros(saved):
    values = [0, -0.0, -1e-7, 1e-5, 100, -0.1, 9.999996, 12.345678, -1234567890.5]
    nbest = read_nbest(saved(b"0 ||| a ||| LM0= 1 ||| 1\n" * len(values)))
    numbers = re.findall(rb"LM0= (\S+)", written(nbest.with_features({"LM0": np.array(values)})))
    assert b" ".join(numbers) == b"0 0 0 0.00001 100 -0.1 10 12.34568 -1234567890.5"


@pytest.mark.parametrize(
    "number", ["-0.12345678901234567", "1" * 30, "0." + "0" * 30 + "17", "1.5E300", "2e-300", "1e-999", ".5"]
)
def test_long_and_extreme_numbers_are_right_to_the_last_bits(saved, number):
    nbest = read_nbest(saved(f"0 ||| a ||| LM0= {number} ||| 0\n".encode()))
    assert nbest.features[0, 0] == pytest.approx(float(number), rel=5e-16, abs=0)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("crlf", CLEAN.replace(b"\n", b"\r\n")),
        ("bom", codecs.BOM_UTF8 + CLEAN),
        ("blank-lines", b"\n" * 70 + CLEAN.replace(b"\n", b"\n \r\n\n")),
        ("no-last-newline", CLEAN[:-1]),
        ("list.gz", gzip.compress(CLEAN, mtime=0)),
        ("list.bz2", bz2.compress(CLEAN)),
        ("list.xz", lzma.compress(CLEAN)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("window_bytes", [16, 1 << 20])
def test_files_as_people_save_them_equal_the_clean_one(saved, name, data, window_bytes):
    windows = list(read_windows(saved(data, name), window_bytes))
    assert rows_of(*windows) == parsed_slowly(CLEAN)
    assert b"".join(map(written, windows)) == CLEAN


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"just some text", "has 1 of the 4 fields"),
        (b"2 ||| a ||| LM0= 1 TM0= 1 2", "has 3 of the 4 fields"),
        (b"2 ||| a ||| TM0= 1 2 ||| 0", "lacks LM0="),
        (b"2 ||| a ||| LM0= 1 ||| 0", "lacks TM0="),
        (b"2 ||| a ||| LM0= 1 TM0= 1 2 X= 1 ||| 0", "has X=, which the first line lacks"),
        (b"2 ||| a ||| LM0= 1 TM0= 1 2 3 ||| 0", "TM0= has 3 values, but 2"),
        (b"2 ||| a ||| 5 LM0= 1 TM0= 1 2 ||| 0", "has 1 unlabelled values"),
        (b"2 ||| a ||| TM0= 1 2 LM0= 1 ||| 0", "not in that order"),
        (b"2 ||| a ||| LM0= 1 TM0= 1 2 LM0= 1 ||| 0", "LM0= occurs twice"),
        (b"2 ||| a ||| LM0= TM0= 1 2 ||| 0", "'LM0=' lacks a value"),
        (b"2 ||| a ||| LM0= 1 TM0= 1 2 a_b= 1 2 ||| 0", "marks a sparse feature"),
        (b"2 ||| a ||| LM0= nan TM0= 1 2 ||| 0", "'nan' is not finite"),
        (b"2 ||| a ||| LM0= 1e999 TM0= 1 2 ||| 0", "'1e999' is not finite"),
        (b"2 ||| a ||| LM0= 1 TM0= 1 2 ||| -inf", "the total '-inf' is not finite"),
        (b"2 ||| a ||| LM0= 1,5 TM0= 1 2 ||| 0", "'1,5' is not a number"),
        (b"2 ||| a ||| LM0= 1 TM0= 1 2 ||| 1 2", "the total '1 2' is not a number"),
        (b"2 ||| caf\xe9 ||| LM0= 1 TM0= 1 2 ||| 0", "not UTF-8"),
        (b" ||| a ||| LM0= 1 TM0= 1 2 ||| 0", "is no sentence id"),
    ],
)
@pytest.mark.parametrize("window_bytes", [16, 1 << 20])
def test_a_bad_line_is_named_with_its_cause(saved, line, cause, window_bytes):
    path = saved(CLEAN + b"\n" + line + b"\n")
    with pytest.raises(InputError, match=rf"^{re.escape(str(path))}:5: .*{re.escape(cause)}.*; .+$"):
        list(read_windows(path, window_bytes))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("list", b"", "is empty"),
        ("list", b"\n \n", "is empty"),
        ("list", b"a text\nof two lines\n", "no n-best list that can be recognised"),
        ("list", CLEAN.replace(b"\n", b" ||| 0-0\r"), "list:1: lines end in a bare carriage return"),
        ("list.gz", gzip.compress(CLEAN, mtime=0)[:-12], "truncated"),
        ("list", CLEAN[:-8], "list:3: .*truncated"),
        ("list", CLEAN + b"1 ||| a ||| LM0= 0 TM0= 0 0 ||| -", "list:4: .*truncated"),
        ("list", b"0 ||| a ||| 1 ||| -1 ||| 0-0\n0 ||| b ||| 1 ||| -2", "list:2: .*truncated"),
        ("list", b"".join(b"0 ||| a ||| 1 ||| -2.1%d\n" % i for i in range(9))[:-2], "list:9: .*truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(saved, name, data, cause):
    with pytest.raises(InputError, match=cause):
        read_nbest(saved(data, name))


def test_a_last_line_cut_anywhere_before_its_totals_digits_is_refused_as_truncated(saved):
    line = b"2 ||| a door  ||| LM0= -1.5 TM0= -1e-05 2 ||| -"
    for size in range(1, len(line) + 1):
        with pytest.raises(InputError, match=r"list:4: .*truncated"):
            read_nbest(saved(CLEAN + line[:size]))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz"])
def test_a_compressed_list_cut_anywhere_is_refused(saved, suffix):
    data = {"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(CLEAN)
    for size in range(1, len(data)):
        with pytest.raises(InputError, match="truncated"):
            read_nbest(saved(data[:size], f"list.{suffix}"))


def test_an_id_that_returns_in_a_later_window_is_refused(saved):
    with pytest.raises(InputError, match="list:4: sentence 0 has lines far up as well; raise memory="):
        list(read_windows(saved(CLEAN + b"0 ||| a ||| LM0= 1 TM0= 1 2 ||| 0\n"), 16))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="absent: no such file"):
        read_nbest(tmp_path / "absent")


def test_damaged_lists_are_refused_or_read_as_plain_python_reads_them(saved):
    rng, refused = random.Random(0), 0
    for _ in range(600):
        data = bytearray(random_list(rng))
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 5, 10**6])] = rng.choices(b"|| \n\0\xff=:_-.e1", k=rng.randint(0, 3))
        try:
            windows = list(read_windows(saved(data), rng.choice([200, 1 << 20])))
            if windows[0].format == "zmert":  # it is cut before its first total
                continue
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
        else:
            slow = parsed_slowly(bytes(data))
            ids = [row[0] for row in slow]
            for row, expected in zip(
                rows_of(*windows), sorted(slow, key=lambda row: ids.index(row[0])), strict=True
            ):
                assert row[0] == expected[0]
                assert row[2] == {name: pytest.approx(values) for name, values in expected[2].items()}
                assert row[4] == pytest.approx(expected[4])
    assert 100 < refused < 550


def test_real_moses_files(shared_data):
    paths = sorted((shared_data / "formats" / "nbest").glob("moses-*.nbest*"))
    assert len(paths) == 4
    for path in paths:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        windows = list(read_windows(path, 1 << 16))
        assert rows_of(*windows) == parsed_slowly(data)
        assert b"".join(map(written, windows)) == data

import gzip
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from cslm.backoff import arpa_text, arpa_writing
from cslm.backoff.arpa import read_arpa
from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import estimate_backoff
from cslm.errors import InputError
from cslm.runtime.decisions import recorded_decisions
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, START, UNKNOWN
from tests.cslm import samples
from tests.cslm.backoff import twins

MODEL = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-2.5\t<unk>
-99\t<s>\t-0.5
-0.6\t</s>
-0.3\tgo\t-0.25

\\2-grams:
-0.1\t<s> go
-0.2\tgo </s>

\\end\\
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "model.arpa").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_arpa(tmp_path / "model.arpa")

    return read


def assert_same(table, other):
    assert table.vocabulary == other.vocabulary
    assert_equal(table.levels(), other.levels())


@pytest.mark.parametrize(
    "variant",
    [
        MODEL.replace("\n", "\r\n"),
        "\ufeff" + MODEL,
        MODEL.replace("\t", " "),
        MODEL.replace("\n", " \t\n\n  "),
        MODEL.replace("\n\n", "\n").strip(),
        MODEL.replace("=", " =    "),
        MODEL.replace("<unk>", "<UNK>"),
        MODEL.replace("-0.25", "-2.5E-1").replace("-0.3", "-.30"),
        MODEL.replace("-99", "-inf"),
        MODEL.replace("go </s>", "go </s>\t0"),
        "It starts at \\data\\\n\\1-grams:\np word weight\n\\end\\\n" + MODEL + "a footer\n",
    ],
    ids=range(11),
)
def test_other_spellings_give_the_same_model(read, variant):
    assert_same(read(variant), read(MODEL))


@pytest.mark.parametrize("size", [1, 7, 200])
def test_neither_pieces_nor_threads_nor_the_lines_order_change_the_model(read, monkeypatch, size):
    for seed in range(3):
        text = twins.arpa_text(twins.random_entries(seed, 5), 5)
        whole = read(text)
        monkeypatch.setattr(arpa_text, "_PIECE_BYTES", size)
        data = re.sub(
            r"(?<=[2-5]-grams:\n)(-.*\n)+", lambda lines: "".join(lines[0].splitlines(True)[::-1]), text
        ).encode()
        assert_same(read_arpa("model", (data[at : at + size] for at in range(0, len(data), size)), 3), whole)
        monkeypatch.undo()


def test_long_words_that_begin_or_end_alike_are_told_apart(tmp_path):
    words = ["\0" * length + end for length in range(12) for end in ("\0", "a", "a\0", "é")]
    table = estimate_backoff(Text.of([" ".join(words), " ".join(words[::-1])]), 3, quiet=True)
    write_arpa(table, tmp_path / "model")
    assert_same(read_arpa(tmp_path / "model"), table)


def with_line(old, new, model=MODEL):
    """One more n-gram, after the line that ends in `old`."""
    count = "2=2" if " " in new else "1=4"
    return model.replace(f"{old}\n", f"{old}\n{new}\n", 1).replace(count, f"{count[:2]}{int(count[2]) + 1}")


@pytest.mark.parametrize(
    ("content", "decision"),
    [
        (MODEL, None),
        (with_line("<s>\t-0.5", "0\t</s>\t-0.5"), "lists </s> more than once; line 8 counts"),
        (with_line("-0.25", "-99\t</s>\t-0.5"), "lists </s> more than once; line 8 counts"),
        (with_line("-0.25", "-4\t<unk>"), "lists <unk> more than once; line 10 counts"),
        (with_line("-0.25", "-4\t<unk>").replace("unk", "UNK"), "line 10 counts"),
        (with_line("-0.25", "-0.3\tgo\t-0.25"), None),
        (with_line("go </s>", "-0.1\t<s> go"), None),
        (with_line("-0.25", "-3\t\fgo\t-1"), None),
        (with_line("-0.25", "-3\ton\vand\t-1"), None),
        (with_line("go </s>", "-0.7\tgo <UNK>"), None),
        (with_line("go </s>", "-0.7\tgo <unk>", MODEL.replace("unk", "UNK")), None),
    ],
    ids=range(11),
)
def test_odd_files_that_kenlm_loads_score_as_it_scores_them(read, tmp_path, content, decision):
    kenlm = pytest.importorskip("kenlm")
    with recorded_decisions() as said:
        table = read(content)
    sentences = ["", "go", "go go", "go on", "stop go stop"]
    expected = twins.kenlm_log_probs(kenlm.Model(str(tmp_path / "model.arpa")), sentences)
    assert_allclose(twins.text_log_probs(table, Text.of(sentences)), expected, atol=1e-4)
    assert [decision in line for line in said] == [True] * bool(decision)


def test_a_missing_unknown_word_gets_minus_100(read):
    table = read(MODEL.replace("-2.5\t<unk>\n", "").replace("1=4", "1=3"))
    assert samples.distribution(table, np.array([[START]]))[0, UNKNOWN] == pytest.approx(-100.5 * twins.LN_10)


@pytest.mark.parametrize(("spelling", "log10"), [("-inf", -99), ("-3.4e38", -99), ("1e-7", 0)])
def test_extreme_probabilities_stay_in_range(read, spelling, log10):
    table = read(MODEL.replace("-0.1", spelling))
    assert twins.text_log_probs(table, Text.of(["go"]))[0] == pytest.approx(log10 * twins.LN_10)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("\\data\\", "data", 1, "not an ARPA file"),
        ("\n\\end\\\n", "", 13, "truncated"),
        ("\\end\\\n", "\\end\\\n" + MODEL, 16, "goes on after"),
        ("ngram 1=4\nngram 2=2\n", "", 3, "ngram 1=COUNT"),
        ("ngram 2=2", "ngram 2=two", 3, "ngram 2=COUNT"),
        ("ngram 2=2", "ngram 3=2", 3, "ngram 2=COUNT"),
        ("ngram 2=2", "", 11, "calls for \\end\\"),
        ("ngram 2=2", "ngram 2=2\nngram 3=1", 16, "calls for \\3-grams:"),
        ("1=4", "1=5", 5, "4 1-grams follow, but the header declares 5"),
        ("2=2", "2=1", 11, "2 2-grams follow, but the header declares 1"),
        ("2=2", "2=999999999999", 11, "2 2-grams follow, but the header declares 9999"),
        ("-0.2\tgo </s>", "\n\n-0.2\t<s> go", 15, "repeats the n-gram of line 12"),
        ("-0.6", "nan", 8, "'nan' is not a log probability"),
        ("-0.6", "-0,6", 8, "'-0,6' is not a log probability"),
        ("-0.6", "0.6", 8, "above 0"),
        ("-0.25", "NaN", 9, "'NaN' is not a back-off weight"),
        ("-0.25", "inf", 9, "'inf' is not a back-off weight"),
        ("-0.25", "1e99", 9, "'1e99' is not a back-off weight"),
        ("go </s>", "go", 13, "2 words"),
        ("go </s>", "go go </s> 0", 13, "2 words"),
        ("go </s>", "go stop", 13, "'stop' is not among the 1-grams"),
        ("go </s>", "<s> go", 13, "repeats the n-gram of line 12"),
        ("<unk>", "go", 9, "repeats the n-gram of line 6 with other values"),
        ("</s>", "stop", 5, "lack </s>"),
    ],
)
def test_bad_files_get_one_line_with_the_place_cause_and_remedy(read, old, new, line, cause):
    with pytest.raises(InputError, match=rf"model\.arpa:{line}: .*; .*\Z") as raised:
        read(MODEL.replace(old, new))
    assert cause in str(raised.value)


def test_a_file_cut_anywhere_is_refused(read):
    for length in range(len(MODEL) - 1):
        with pytest.raises(InputError):
            read(MODEL[:length])


def test_damaged_files_are_refused_or_give_finite_scores(read):
    rng = np.random.default_rng(0)
    for _ in range(500):
        content = bytearray(MODEL.encode())
        start = rng.integers(len(content))
        content[start : start + rng.integers(4)] = rng.choice(list(b"\n\t \\-.e19a\0\xff"), 2).tolist()
        try:
            table = read(content)
        except InputError as error:
            assert re.fullmatch(r".*model\.arpa:\d+: .*; .*", str(error))
        else:
            assert np.isfinite(twins.text_log_probs(table, Text.of(["go go on"]))).all()


@pytest.mark.parametrize("order", [2, 4, 9])
def test_what_is_written_reads_back_exactly(order, tmp_path, monkeypatch):
    monkeypatch.setattr(arpa_writing, "_BATCH_LINES", 50)
    odd_words = "\\end\\ \\2-grams: -1.5 <UNK> 駅\u3000前 100%s"
    table = estimate_backoff(Text.of([*twins.random_sentences(order, 100, 30), odd_words]), order)
    write_arpa(table, tmp_path / "model.gz")
    assert gzip.decompress((tmp_path / "model.gz").read_bytes()).startswith(b"\\data\\\n")
    assert_same(read_arpa(tmp_path / "model.gz"), table)


@pytest.mark.parametrize("order", range(1, 7))
def test_kenlm_scores_what_we_write_as_we_do(order, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    table = estimate_backoff(Text.of(twins.random_sentences(0, 300, 50)), order)
    write_arpa(table, tmp_path / "model")
    sentences = twins.random_sentences(1, 200, 60)
    expected = twins.kenlm_log_probs(kenlm.Model(str(tmp_path / "model")), sentences)
    assert_allclose(twins.text_log_probs(table, Text.of(sentences)), expected, atol=1e-5)


def test_other_toolkits_files_follow_the_back_off_rule(shared_data):
    paths = sorted((shared_data / "formats/arpa").iterdir())
    assert paths
    for path in paths:
        table, entries = read_arpa(path), twins.arpa_entries(path)
        rows = twins.rows_near(entries, table)
        expected = [twins.backed_off(entries, ngram) for ngram in twins.spelled(table, rows)]
        assert_allclose(twins.row_log_probs(table, rows), expected, atol=1e-4, err_msg=path.name)


def test_kenlm_scores_other_toolkits_files_as_we_do_once_rewritten(shared_data, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    for path in sorted((shared_data / "formats/arpa").iterdir()):
        table = read_arpa(path)
        write_arpa(table, tmp_path / "model")
        rows = twins.rows_near(twins.arpa_entries(path), table)
        sentences = [" ".join(words) for words in twins.spelled(table, rows[(rows > END).all(axis=1)])]
        expected = twins.kenlm_log_probs(kenlm.Model(str(tmp_path / "model")), sentences)
        assert_allclose(
            twins.text_log_probs(table, Text.of(sentences)), expected, atol=1e-4, err_msg=path.name
        )

import numpy as np
import pytest

from cslm.arrays.strings import Strings
from cslm.errors import InputError


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("a b\nc\n", ["a b", "c"]),
        ("a b\nc", ["a b", "c"]),
        ("\ufeffa b\r\n\r\nc\r\n", ["a b", "", "c"]),
        ("\n\na\r", ["", "", "a"]),
        ("a\r", ["a"]),
        ("a\rb\n", ["a\rb"]),
        ("a\rb\rc\rd\re\nf\rg\r\n", ["a\rb\rc\rd\re", "f\rg"]),
        ("a\u2028b\x85c\x0cd\n", ["a\u2028b\x85c\x0cd"]),
    ],
)
def test_only_lf_and_crlf_end_a_line(tmp_path, content, lines):
    (tmp_path / "text").write_bytes(content.encode())
    assert list(Strings.read(tmp_path / "text")) == lines


@pytest.mark.parametrize("content", [b"a b\rc d\r", b"a b\rc d", b"a\rb\rc\rd\r\n", b"a\rb\rc\rd\n"])
def test_lines_that_end_in_cr_alone_are_refused(tmp_path, content):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(InputError, match=r"text: its lines end in CR alone.*LF"):
        Strings.read(tmp_path / "text")


@pytest.mark.parametrize("count", [0, 1, 3000])
def test_distinct_strings_equal_a_dict(count):
    rng = np.random.default_rng(count)
    strings = ["".join("a é\0語"[i] for i in rng.integers(5, size=n)) for n in rng.integers(6, size=count)]
    distinct, numbers = Strings.of(strings).distinct()
    assert list(distinct) == list(dict.fromkeys(strings))
    assert list(distinct.take(numbers)) == strings


@pytest.mark.parametrize("strings", [[], [""], ["a b", "", "c"], ["a", "é 中", "", "b"]])
def test_strings_come_back_as_they_were_given(strings):
    assert list(Strings.of(iter(strings))) == strings


@pytest.mark.parametrize(("bad", "cause"), [(["a"], "not a list"), ("a\udce9", r"surrogate '\\udce9'")])
def test_what_is_not_text_is_refused(bad, cause):
    with pytest.raises(InputError, match=cause):
        Strings.of(["fine", bad])

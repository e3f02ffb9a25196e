import pytest

from cslm.text.prose import Prose, continued, is_bare, is_english


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("i think i'm mister quilter's guest said i", "I think I'm Mr. Quilter's guest said I."),
        ("i ca n't go , missus grey", "I can't go, Mrs. Grey."),
        ("'tis so", "'Tis so."),
        ('He said "no."', 'He said "no."'),
        ("is it ?", "Is it?"),
        ("that is i.e. it,", "That is i.e. it."),
        ("3 men", "3 men."),
        ("你好", "你好。"),
        ("", ""),
    ],
)
def test_a_line_gains_capitals_and_a_final_mark(line, expected):
    assert Prose(is_english=True)(line) == expected


def test_other_languages_keep_their_i():
    lines = ["vedo i gatti in giardino"]
    assert Prose(is_english(lines))(lines[0]) == "Vedo i gatti in giardino."
    assert is_english(["I SEE THE CATS"])


def test_bare_lines_lack_case_or_marks():
    assert is_bare(["HE LEFT", "SO DID I"]) and is_bare(["he left ."]) and is_bare(["He left"])
    assert not is_bare(["He left.", "So did I"]) and not is_bare(["你好。"]) and not is_bare([""])


def test_sentences_are_parted_by_a_space_where_text_has_one():
    pairs = ("A.", "B."), ("A:\n", "B."), ("好。", "好。"), ("", "B.")
    assert [continued(*pair) for pair in pairs] == ["A. B.", "A:\nB.", "好。好。", "B."]

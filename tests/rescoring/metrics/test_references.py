import pytest

from cslm.errors import InputError
from rescoring.metrics.references import read_references


@pytest.fixture
def read(tmp_path):
    def read(ids, *contents):
        paths = [tmp_path / f"ref{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode())
        return read_references(paths, ids.split()).by_sentence()

    return read


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ("0 1 2", "abc"),
        ("2 0 1", "cab"),
        ("0 2", "ac"),
        ("1 2 3", "abc"),
        ("501 500 502", "bac"),
        ("z y x", "abc"),
    ],
)
def test_numeric_ids_choose_their_lines_and_others_go_in_order(read, ids, expected):
    assert read(ids, "a\nb\nc\n") == [[text] for text in expected]


@pytest.mark.parametrize("content", ["a\r\nb\r\n", "\ufeffa\nb", "a\nb\n\n \n"])
def test_files_as_people_save_them_equal_the_clean_one(read, content):
    assert read("0 1", content) == [["a"], ["b"]]


def test_a_blank_reference_is_absent_unless_it_is_the_only_one(read):
    assert read("0 1 2", "a\nb\n\n", " \nB\n\n") == [["a"], ["b", "B"], [""]]


@pytest.mark.parametrize(("content", "count"), [("a\nb\n", 2), ("a\nb\nc\nd\n", 4), ("a\n\nb\nc\n", 4)])
def test_the_wrong_length_stops_with_both_counts(read, content, count):
    with pytest.raises(InputError, match=f"ref1: has {count} lines, but there are 3 sentences;"):
        read("0 1 2", "a\nb\nc\n", content)


def test_ids_with_gaps_are_shown_in_the_message(read):
    with pytest.raises(InputError, match="has 2 lines, but there are 2 sentences, numbered 0 to 5;"):
        read("0 5", "a\nb\n")


@pytest.mark.parametrize("ids", ["0 1 2", "1 2 3", "2 3 4", "x y z"])
@pytest.mark.parametrize("blank_lines", [1, 2, 3])
def test_blank_lines_at_the_end_shift_nothing(read, ids, blank_lines):
    assert read(ids, "a\nb\nc\n" + "\n" * blank_lines) == [["a"], ["b"], ["c"]]


def test_a_blank_line_at_the_end_does_not_fill_a_gap_in_the_ids(read):
    with pytest.raises(InputError, match="has 3 lines, but there are 3 sentences, numbered 0 to 3;"):
        read("0 2 3", "a\nb\nc\n\n")


def test_lines_that_start_with_the_sentences_names_are_joined_by_name(read):
    labelled = "u2\tc d\nother e\n\nu3\nu1 a b\n"
    assert read("u1 u2 u3", labelled) == [["a b"], ["c d"], [""]]
    assert read("u1 u2 u3", labelled, "A\nB\nC\n") == [["a b", "A"], ["c d", "B"], ["C"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "ref0: the file is empty"),
        ("\n \n\n", "ref0: holds only blank lines"),
        ("a\rb\rc\r", "ref0:1: .*LF or CRLF line ends"),
        ("u1 a\nu2 b\nx3 c\n", "ref0: has no line for sentence u3"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read("u1 u2 u3", content)


def test_numbers_can_be_names_too(read):
    assert read("7 8 9", "9 c\n7 a\n8 b\n") == [["a"], ["b"], ["c"]]
    assert read("0 1 2", "a\n1 b\nc\n") == [["a"], ["1 b"], ["c"]]


def test_names_that_the_list_lacks_are_no_words(read, caplog):
    assert read("0 1", "u1 a\nu2 b\n") == [["a"], ["b"]]
    assert "such as u1" in caplog.text

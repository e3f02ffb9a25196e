import pytest

from cslm.runtime.plurals import counted


@pytest.mark.parametrize(
    ("count", "noun", "expected"),
    [
        (0, "sentence", "0 sentences"),
        (1, "sentence", "1 sentence"),
        (2, "unknown word", "2 unknown words"),
        (1, "hypothesis", "1 hypothesis"),
        (11, "hypothesis", "11 hypotheses"),
    ],
)
def test_a_noun_is_singular_only_after_one(count, noun, expected):
    assert counted(count, noun) == expected

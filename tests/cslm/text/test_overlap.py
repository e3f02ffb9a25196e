import pytest

from cslm.errors import InputError
from cslm.text.corpus import Corpus
from cslm.text.overlap import apart_from_dev, shared_sentences
from cslm.text.sentences import Text


def test_sentences_are_shared_whatever_their_spelling_but_not_for_having_no_words():
    own, others = shared_sentences(
        Corpus.of(Text.of(["The do@@ or.", "", "...", "a"])), Text.of(["", "the door", "b"])
    )
    assert own.tolist() == [True, False, False, False]
    assert others.tolist() == [False, True, False]


def apart(dev, *files):
    texts, dev = apart_from_dev([Corpus.of(Text.of(list(lines))) for lines in files], Text.of(list(dev)))
    return "".join(dev), *("".join(text.whole()) for text in texts)


def test_dev_is_left_out_of_training_only_if_most_of_it_is_there():
    assert apart("abx", "abcde") == ("abx", "cde")
    assert apart("aaax", "abcde") == ("aaax", "abcde")


def test_dev_gives_way_where_it_is_most_of_a_file():
    text = "abcdefghijklmnopqrst"
    assert apart(text, text) == ("ak", "bcdefghijlmnopqrst")
    assert apart("abcdx", "abcd") == ("ax", "bcd")
    # Beside a larger file, it can keep half.
    assert apart("abcd", "efghijklmnopqrstuvwxyz", "abcd") == ("ac", "efghijklmnopqrstuvwxyz", "bd")
    with pytest.raises(InputError, match=r"nothing else to learn; .* keep_references=true"):
        apart("a", "a")


def test_a_fixed_set_of_phrases_is_learnt_whole():
    assert apart("abca", "abc" * 9) == ("abca", "abc" * 9)

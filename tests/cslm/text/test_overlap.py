from cslm.text.corpus import Corpus
from cslm.text.overlap import shared_sentences, without_dev
from cslm.text.sentences import Text


def test_sentences_are_shared_whatever_their_spelling_but_not_for_having_no_words():
    own, others = shared_sentences(
        Corpus.of(Text.of(["The do@@ or.", "", "...", "a"])), Text.of(["", "the door", "b"])
    )
    assert own.tolist() == [True, False, False, False]
    assert others.tolist() == [False, True, False]


def test_dev_is_left_out_of_training_only_if_most_of_it_is_there():
    train = Corpus.of(Text.of(["a", "b", "c", "d", "e"]))
    assert list(without_dev([train], Text.of(["a", "b", "x"]))[0].whole()) == ["c", "d", "e"]
    assert list(without_dev([train], Text.of(["a", "a", "a", "x"]))[0].whole()) == list("abcde")

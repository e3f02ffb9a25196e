"""Hot words in the search, against the counting of `rescoring.hotwords`."""

import pytest

from cslm import InputError
from rescoring import CtcDecoder
from rescoring.hotwords.objects import one_list
from rescoring.hotwords.units import keys_of
from tests.rescoring.recognition.ctc.twins import LETTERS, random_logits, saying, searched, sums_over_paths

FEATURE = "SearchHotWords0"


@pytest.mark.parametrize(
    "listed",
    [
        {"ab": 1.0},
        {"a b a": 2.0, "b": 0.5},
        {"a": 0.25, "a b": 1.0, "a ba b": 3.0, "ba a": -1.0, "bb": 0.75},
        {"a a b": 1.0, "a b": -2.0},
    ],
)
def test_the_automaton_earns_what_matching_finds_in_every_text(listed):
    labels, hotwords = ["", "▁a", "▁b", "a", "b"], one_list(listed, "hotwords")
    logits = random_logits(0, 5, 5)
    expected = {
        text: log_prob + 8 * sum(match.word.weight for match in hotwords.find(keys_of(text)))
        for text, log_prob in sums_over_paths(logits, ["", " a", " b", "a", "b"]).items()
    }
    decoder = CtcDecoder(labels, hypotheses=2000)
    assert searched(decoder, logits, listed) == pytest.approx(expected)
    for each in decoder.decode(logits, hotwords=listed):
        assert each.features[FEATURE] == hotwords.score(keys_of(each.text))


def test_a_hot_word_wins_though_the_model_lacks_it_and_the_beam_is_narrow(model):
    logits = saying("the cat sat", doubts=[(4, "k", 1.0), (5, "i", 1.0)])
    decoder = CtcDecoder(LETTERS, model, beam=3, hotwords=["Kit"])
    best = decoder.decode(logits)[0]
    assert (best.text, best.features[FEATURE]) == ("the kit sat", 1.0)
    without = decoder.decode(logits, hotwords=[])[0]
    assert (without.text, without.features[FEATURE]) == ("the cat sat", 0.0)
    assert FEATURE not in CtcDecoder(LETTERS).decode(logits)[0].features


def test_a_heavy_hot_word_reaches_a_label_far_outside_the_beam():
    logits = saying(
        "a cat sat", doubts=[(place, "z", 3) for place in range(2)] + [(2, "k", 25)], certainty=99
    )
    assert "kat" in CtcDecoder(LETTERS, beam=2).decode(logits, hotwords={"kat": 10})[0].text


@pytest.mark.parametrize(
    ("hotwords", "expected"),
    [
        (["kat"], "the cats"),
        (["the kats"], "the kats"),
        ({"cats": -1}, "the kats"),
        (["he kats"], "the cats"),
    ],
)
def test_only_whole_words_count(hotwords, expected):
    logits = saying("the cats", doubts=[(4, "k", 2.0)], certainty=30)
    assert CtcDecoder(LETTERS, hypotheses=1).decode(logits, hotwords=hotwords)[0].text == expected


@pytest.mark.parametrize(
    ("said", "doubt", "hotword", "expected"),
    [
        ("CAT'S", (0, "K"), "Kat", "KAT'S"),
        ("jean luk", (7, "c"), "Jean-Luc", "jean luc"),
        ("我门好", (1, "们"), "我们", "我们好"),
        ("Hi, Oslu.", (7, "o"), "oslo", "Hi, Oslo."),
    ],
)
def test_spelling_makes_no_difference(said, doubt, hotword, expected):
    labels = ["", *sorted({*said, doubt[1]})]
    logits = saying(said, labels, [(*doubt, 2.0)], certainty=30)
    decoder = CtcDecoder(labels, hotwords=[hotword])
    best = decoder.decode(logits)[0]
    assert best.text == expected and searched(decoder, logits)[expected] == pytest.approx(best.score)


def test_a_file_serves_all_recordings_and_each_may_have_its_own(saved):
    logits = saying("cat", doubts=[(0, "k", 2.0), (0, "b", 2.0)])
    decoder = CtcDecoder(LETTERS, hotwords=saved(["kat"]), threads=2)
    lists = decoder.decode_many([logits] * 3, hotwords=[None, ["bat"], []])
    assert [each[0].text for each in lists] == ["kat", "bat", "cat"]
    with pytest.raises(InputError, match="has a list for each utterance"):
        CtcDecoder(LETTERS, hotwords={"utt1": ["kat"]})

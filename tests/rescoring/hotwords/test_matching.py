import random
import re

import pytest

from rescoring.hotwords import units
from rescoring.hotwords.objects import one_list
from rescoring.hotwords.units import keys_of, units_of


def score(hotwords, text):
    return one_list(hotwords, "").score(keys_of(text))


@pytest.mark.parametrize(
    ("hotword", "text"),
    [
        ("New York", "TO NEW YORK NOW"),
        ("new york", 'To "New York", now.'),
        ("New York", "new york's streets"),
        ("Jean-Luc", "ask jean luc"),
        ("Jean-Luc", "ask jean @-@ luc"),
        ("Straße", "DIE STRASSE"),
        ("Mu\u0308ller", "herr müller"),
        ("O’Hare", "at o'hare"),
        ("AT&T", "call at&amp;t"),
        ("Kubernetes", "on Ku@@ ber@@ netes now"),
        ("Kubernetes", "on ku ##ber ##netes now"),
        ("Kubernetes", "▁on ▁Ku ber netes ▁now"),
        ("北京", "我在北京工作"),
        ("北京", "我 在 北 京 工 作"),
        ("C++", "I write C++."),
    ],
)
def test_a_hot_word_follows_the_case_and_units_of_the_text(hotword, text):
    assert score([hotword], text) == 1


@pytest.mark.parametrize(
    "hotword", ["ca", "at", ".*", "c.t", "ca*", "[a-z]+", "cat|dog", r"\w+", "(", "c++", "the sat"]
)
def test_a_hot_word_is_whole_words_and_never_a_pattern(hotword):
    assert score([hotword], "the cat sat c") == 0


def test_the_longest_phrase_counts_and_a_loop_counts_once():
    weights = {"new": 1, "new york": 10, "york": 100, "um": -1}
    assert score(weights, "new york or new jersey") == 11
    assert score(weights, "york york york or york") == 200
    assert score(weights, "um um") == -2


def test_marks_show_which_words_are_listed():
    assert one_list(["New York"], "").marks(["new", "new", "york's", "york"]) == [False, True, True, False]


def test_the_quick_way_to_the_units_equals_the_general_one(monkeypatch):
    rng = random.Random(0)
    texts = ["".join(rng.choices("aSs1'  ", k=rng.randrange(9))) for _ in range(3000)]
    quick = [(keys_of(text), units_of(text)) for text in texts]
    monkeypatch.setattr(units, "_PLAIN", re.compile("never"))
    assert quick == [(keys_of(text), units_of(text)) for text in texts]

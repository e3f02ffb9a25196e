import pytest

from cslm.text.sentences import Text
from cslm.text.units import Units


@pytest.mark.parametrize(
    ("keys", "written", "read"),
    [
        ("join_subwords", "the red do@@ o@@ r a@@", "the red door a"),
        ("join_subwords", "▁the ▁ red ▁do or . a@b", "the red door.a@b"),
        ("join_subwords", "<s> ▁the ▁do or </s>", "the door"),
        ("join_subwords", "the door", "the door"),
        ("unescape", "it &apos;s &amp;lt; &#124; &#91;a&#93; &copy;", "it 's &lt; | [a] &copy;"),
        ("lowercase", "<S> Élan\u00a0VITAL <UNK>", "élan\u00a0vital <unk>"),
        ("uppercase", "<s> the <unk> door </s>", "THE <unk> DOOR"),
        ("characters", "我用iPhone7。 すし", "我 用 iPhone7 。 す し"),
        ("strip_punctuation", '"Well," - it\'s twenty-one <unk> & 5%.', "Well it's twenty-one <unk> & 5%"),
        ("split_punctuation", '¿Sí? "no".', '¿ Sí ? " no " .'),
        ("uppercase unescape join_subwords", "it &apos;@@ s", "IT 'S"),
    ],
)
def test_each_switch(keys, written, read):
    text = Units(**dict.fromkeys(keys.split(), True)).applied(Text.of([written, "", "do@@ or"]))
    assert list(text)[:2] == [read, ""]


@pytest.mark.parametrize(
    ("keys", "known", "written", "read"),
    [
        ("strip_punctuation", "st. a.m. it's", "st. paul, it's 9 a.m..", "st. paul it's 9 a.m."),
        ("strip_punctuation", ". 'em", "tell 'em! .", "tell 'em"),
        ("split_punctuation", "don 't ... mr.", "mr. don't... (go)", "mr. don 't ... ( go )"),
        ("split_punctuation", "do n't", "don't!", "do n't !"),
        ("split_punctuation", "&apos;s &quot;", 'it\'s "so"', "it &apos;s &quot; so &quot;"),
    ],
)
def test_punctuation_follows_the_words_that_a_model_knows(keys, known, written, read):
    assert list(Units(**{keys: True}).applied(Text.of([written]), known.split())) == [read]

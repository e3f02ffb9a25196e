import pytest
from numpy.testing import assert_allclose

from cslm import InputError
from cslm.text.sentences import Text
from cslm.text.units import Units
from tests.cslm import samples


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


def test_a_model_applies_what_it_was_trained_with(sample_corpus, tmp_path):
    def marked(line):
        return line.upper().replace("W", "W@@ ")

    paths = [samples.write(tmp_path / path.name, map(marked, Text.read(path))) for path in sample_corpus]
    recipe = samples.recipe(right_to_left=1)
    samples.train(paths, tmp_path / "marked", recipe, lowercase=True, join_subwords=True)
    plain, model = samples.train(sample_corpus, tmp_path / "plain", recipe), samples.load(tmp_path / "marked")
    lines = samples.sentences(4, 20)
    expected = plain.score_text(Text.of(lines)).log_probs
    for text in lines, list(map(marked, lines)):
        assert_allclose(model.score_text(Text.of(text)).log_probs, expected, atol=1e-4)
        assert_allclose(model.perplexity(text).mixture, plain.perplexity(lines).mixture, rtol=1e-5)
    with pytest.raises(InputError, match="both set"):
        model.units | Units(uppercase=True)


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

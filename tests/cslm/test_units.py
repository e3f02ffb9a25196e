import pytest
from numpy.testing import assert_allclose

from cslm import InputError
from cslm.mismatch import vocabulary_mismatch
from cslm.text import Text
from cslm.units import Units
from cslm.vocabulary import Vocabulary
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
    ("text", "cause"),
    [
        ("THE RED DOOR", "lowercase=true would leave 0%"),
        ("the red Do@@ or", "lowercase=true join_subwords=true would leave 0%"),
        ("the red door " * 10 + "&apos;s", "3% of the words are unknown to the model, such as '&apos;s'"),
        ("the red door.", "punctuation is attached"),
        ("die rote Tür", "another language"),
    ],
)
def test_the_warning_names_the_likely_cause(text, cause):
    vocabulary = Vocabulary(["the", "red", "door", "'s"])
    assert cause in vocabulary_mismatch(Text.of([text]), vocabulary)
    assert vocabulary_mismatch(Text.of(["the red door " * 5 + "gate", ""]), vocabulary) is None

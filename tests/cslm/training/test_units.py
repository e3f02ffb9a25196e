import pytest
from numpy.testing import assert_allclose

from cslm import InputError
from cslm.text.sentences import Text
from cslm.text.units import Units
from tests.cslm import samples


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

import re
from dataclasses import fields
from pathlib import Path

import pytest

from cslm.errors import InputError
from cslm.training.recipe import Recipe
from tests.cslm import samples


@pytest.mark.parametrize("preset", samples.PRESETS)
def test_each_preset_has_seven_different_networks(preset):
    projections = Recipe.preset(preset).projections
    assert len(projections) == len(set(projections)) == 7


def test_the_paper_preset_is_the_published_model():
    recipe = Recipe.preset("paper")  # Schwenk, Costa-jussà and Fonollosa 2006, section 4
    assert recipe.projections == [100, 120, 140, 150, 160, 180, 200]
    assert (recipe.order, recipe.hidden, recipe.activation, recipe.cuts) == (4, 200, "tanh", [])
    assert (recipe.optimizer, recipe.learning_rate, recipe.weight_decay) == ("sgd", 0.005, 5e-5)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("projections", []),
        ("projections", [8, 0]),
        ("order", 1),
        ("activation", "sigmoid"),
        ("cuts", [30, 30]),
        ("shortlist", 0),
        ("learning_rate", float("nan")),
        ("dropout", 1),
        ("epochs", 0),
        ("precision", "fp16"),
    ],
)
def test_a_bad_value_is_refused_by_name(key, value):
    with pytest.raises(InputError, match=rf"ensemble\.{key}=.*(must be|no such choice)"):
        samples.recipe(**{key: value})


def test_the_manual_explains_every_key():
    manual = (Path(__file__).parents[3] / "docs/reference/training.md").read_text("utf-8")
    assert {field.name for field in fields(Recipe)} <= set(re.findall(r"`(?:ensemble\.)?(\w+)[`=]", manual))

import inspect
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from cslm.errors import InputError
from cslm.runtime.decisions import recorded_decisions
from cslm.runtime.figures import Result
from cslm.runtime.options import (
    IdleKeys,
    Names,
    Options,
    above,
    between,
    declared_keys,
    one_of,
    option,
    redeclared,
)
from cslm.runtime.signatures import takes
from cslm.training.options import EnsembleOptions
from cslm.training.recipe import Recipe


class Beam(Options):
    width: int = option("how many paths are kept", default=5, check=between(1, 10))
    scale: float | None = option("of the scores", default=None, check=above(0))
    kinds: Names = option("one or several", default=["a"], check=one_of(("a", "b")))
    exact: bool = option("no pruning", default=False)


class Decode(Beam, EnsembleOptions):
    dev_text: str = option("what to decode", kw_only=False)
    width: int = redeclared(Beam, "width", default=7, note="; more here")


@takes(Decode)
def decode(options):
    """Decode it."""
    return options


def test_a_function_shows_and_takes_the_declared_keywords():
    parameters = inspect.signature(decode).parameters
    assert next(iter(parameters)) == "dev_text" and parameters["width"].default == 7
    assert decode.__doc__.startswith("Decode it.\n\nArgs:\n    dev_text: what to decode\n")
    assert "width: how many paths are kept; more here" in decode.__doc__
    assert decode("x", width=np.int64(10), scale=2, exact=np.True_).width == 10
    assert list(declared_keys(Decode))[:3] == ["dev.text", "width", "scale"]
    assert "ensemble.epochs" in declared_keys(Decode) and "progress" not in declared_keys(Decode)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"width": 0}, "width=0: must be from 1 to 10"),
        ({"width": 11}, "width=11: must be from 1 to 10"),
        ({"width": "5"}, "width='5': must be a whole number"),
        ({"width": 2.5}, "width=2.5: must be a whole number"),
        ({"width": None}, "width=None: must be a whole number"),
        ({"scale": 0}, "scale=0.0: must be a number above 0"),
        ({"scale": float("nan")}, "scale=nan: must be"),
        ({"scale": float("inf")}, "scale=inf: must be"),
        ({"exact": "false"}, "exact='false': must be true or false"),
        ({"kinds": ["a", "c"]}, "kinds=c: there is no such choice; give one of a, b"),
        ({"kinds": []}, r"kinds=\[\]: there is no such choice"),
        ({"ensemble": "slow"}, "ensemble=slow: there is no such choice"),
        ({"ensemble": 3}, "ensemble=3: must be a preset's name, or a Recipe"),
        ({"width": True}, "width=True: must be a whole number"),
        ({"ensemble_projections": 16}, r"ensemble.projections=16: must be a list, such as \[16\]"),
        ({"ensemble_projections": "16 32"}, r"must be a list, such as \[16,32\]"),
        ({"ensemble_projections": "[16, 32]"}, r"must be a list, such as \[16,32\]"),
        ({"ensemble_projections": [1.5]}, "ensemble.projections=1.5: must be a whole number"),
        ({"ensemble_epochs": 0}, "ensemble.epochs=0: must be 1 or more"),
    ],
)
def test_a_bad_value_is_refused_by_its_key(keywords, message):
    with pytest.raises(InputError, match=message):
        decode("x", **keywords)


def test_a_missing_or_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="dev_text is required"):
        decode()
    for unknown, meant in ("widht", "width"), ("ensemble_epocs", "ensemble_epochs"):
        with pytest.raises(
            TypeError, match=rf"decode\(\) has no keyword '{unknown}' \(did you mean '{meant}'"
        ):
            decode("x", **{unknown: 3})


def test_keywords_change_a_preset_or_a_recipe():
    assert decode("x").ensemble == Recipe() == Recipe.preset("default")
    for fast in "fast", Recipe.preset("fast"):
        recipe = decode("x", ensemble=fast, ensemble_hidden=8).ensemble
        assert (recipe.hidden, recipe.order) == (8, 4)
    assert Recipe(cuts=(1, 2), projections=np.array([8])) == Recipe(cuts=[1, 2], projections=[8])


def test_a_group_takes_its_own_part_of_a_job_and_shares_no_default():
    options = decode("x", scale=0.5)
    assert Beam.from_options(options, exact=True) == Beam(width=7, scale=0.5, exact=True)
    options.kinds.append("b")
    assert Beam().kinds == ["a"]
    with pytest.raises(FrozenInstanceError):
        options.width = 3


def test_a_result_is_its_figures_with_attributes():
    result = Result({"wer": 1.5}, best=["a"])
    assert (result, result.wer, result.best) == ({"wer": 1.5}, 1.5, ["a"])
    with pytest.raises(AttributeError, match="has no 'bleu'; it has wer"):
        _ = result.bleu


def test_idle_keys_are_named_or_refused_only_if_they_are_given():
    class Pruned(Beam):
        idle_keys = (IdleKeys(["width", "kinds"], lambda options: options.exact, "nothing is pruned"),)

    class Scaled(Pruned):
        idle_keys = (IdleKeys(["scale"], lambda options: options.width == 1, "one path", is_refused=True),)

    with recorded_decisions() as said:
        for keywords in {"exact": True}, {"width": 2, "scale": 2}, {"exact": True, "width": 1}:
            Scaled.from_keywords(**keywords).announce_idle_keys()
    assert said == ["ignoring width=: nothing is pruned"]
    with pytest.raises(InputError, match=r"^scale=: one path$"):
        Scaled.from_keywords(width=1, scale=2)

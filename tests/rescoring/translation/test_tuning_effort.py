import pytest

from cslm.runtime.decisions import recorded_decisions
from cslm.text.sentences import Text
from rescoring.speech.arrays import ConfusionArrays
from rescoring.translation.dev_sets import DevSet
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.tuning_effort import TuningEffort


@pytest.mark.parametrize(
    ("words", "keys", "expected", "is_said"),
    [
        (0, {}, (15, 200, 200), False),
        (10_000, {}, (15, 200, 200), False),
        (12_500, {}, (12, 160, 160), True),
        (100_000, {}, (7, 50, 50), True),
        (100_000, {"stack": 20, "iterations": 0}, (0, 50, 20), True),
        (100_000, {"iterations": 20, "tuning_hypotheses": 300, "tuning_stack": 400}, (20, 300, 400), False),
    ],
)
def test_a_large_dev_gets_less_effort_unless_keys_decide(words, keys, expected, is_said):
    dev = DevSet("dev", ConfusionArrays.of_text(Text.of(["a " * 100] * (words // 100))), [])
    with recorded_decisions() as decisions:
        assert TuningEffort.of(SystemRecipe(**keys), dev) == expected
    assert bool(decisions) == is_said

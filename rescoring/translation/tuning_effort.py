"""How much work tuning puts into a dev set. A large one needs less for each sentence, and fewer rounds."""

from typing import NamedTuple, Self

from cslm.runtime.decisions import announce
from rescoring.translation.dev_sets import DevSet
from rescoring.translation.recipe import SystemRecipe

_WORDS_AT_FULL_EFFORT = 10_000
_MOST_ITERATIONS, _FEWEST_ITERATIONS = 15, 7
_MOST_HYPOTHESES, _FEWEST_HYPOTHESES = 200, 50
_NARROWEST_STACK = 50


class TuningEffort(NamedTuple):
    """At most `iterations` rounds, each of which decodes lists of `hypotheses` with stacks of `stack`."""

    iterations: int
    hypotheses: int
    stack: int

    @classmethod
    def of(cls, recipe: SystemRecipe, dev: DevSet) -> Self:
        """What the recipe's keys say. Those that it leaves open shrink as dev grows."""
        words = int(dev.source.offsets[-1])
        effort = cls._at(recipe, min(_WORDS_AT_FULL_EFFORT / max(words, 1), 1))
        if effort != cls._at(recipe, 1):
            announce(
                f"{dev.path}: has {words:,} words, so it is tuned on with iterations={effort.iterations} "
                f"tuning_hypotheses={effort.hypotheses} tuning_stack={effort.stack}; give these keys for more"
            )
        return effort

    @classmethod
    def _at(cls, recipe: SystemRecipe, share: float) -> Self:
        def shrunk(most: int, least: int) -> int:
            return min(max(round(share * most), least), most)

        return cls(
            shrunk(_MOST_ITERATIONS, _FEWEST_ITERATIONS) if recipe.iterations is None else recipe.iterations,
            recipe.tuning_hypotheses or shrunk(_MOST_HYPOTHESES, _FEWEST_HYPOTHESES),
            recipe.tuning_stack or shrunk(recipe.stack, _NARROWEST_STACK),
        )

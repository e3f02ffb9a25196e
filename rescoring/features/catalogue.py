"""The table of the features that `features=` chooses from. It imports nothing heavy, for `--help`."""

from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from cslm.errors import InputError
from cslm.runtime.options import Names, listed


class Feature(NamedTuple):
    """A feature that needs no language model.

    Attributes:
        label: The name of its column, without the number.
        function: The `module:function` in this folder that computes it.
        needs: What that function takes.
            "list": the `NBest`. It returns a value for each hypothesis.
            "candidates": some lists' `Candidates` and their posteriors. It returns a value for each of them.
            "lexicon": the `Candidates`, the `Text` of their sources, and the `Lexicon`. It returns the same.
        is_fbk: Whether it is one of those of Bertoldi et al. (2007, section 2.3).
        is_posterior: Whether it depends on `posterior_scale`.
    """

    label: str
    function: str
    needs: Literal["list", "candidates", "lexicon"]
    is_fbk: bool = False
    is_posterior: bool = False

    def computed(self, *inputs: Any) -> Any:
        """Its values, as an array, given what it `needs`."""
        return resolve_name(f"{__package__}.{self.function}")(*inputs)


# Columns are added to a list in this order.
LIST_FEATURES = {
    "model1": Feature("IBMDirect", "model1:direct_scores", "lexicon", is_fbk=True),
    "inverse_model1": Feature("IBMInverse", "model1:inverse_scores", "lexicon", is_fbk=True),
    "ngram_frequency": Feature("NgramFrequency", "consensus:ngram_frequency", "candidates", is_fbk=True),
    "rank": Feature("Rank", "posteriors:log_inverse_ranks", "list", is_fbk=True),
    "duplicates": Feature("Duplicates", "consensus:log_duplicates", "candidates", is_fbk=True),
    "ngram_posterior": Feature(
        "NgramPosterior", "consensus:ngram_posterior", "candidates", is_fbk=True, is_posterior=True
    ),
    "length_posterior": Feature(
        "LengthPosterior", "consensus:length_posterior", "candidates", is_fbk=True, is_posterior=True
    ),
    "word_count": Feature("WordCount", "consensus:word_count", "candidates"),
}
FEATURE_GROUPS = {
    "fbk": [name for name, feature in LIST_FEATURES.items() if feature.is_fbk],
    "monolingual": [name for name, feature in LIST_FEATURES.items() if feature.needs != "lexicon"],
}


def feature_names(names: Names | None) -> tuple[str, ...]:
    """The features that a value of `features=` chooses: each once, in the table's order, and no groups."""
    chosen, choices = set(), [*FEATURE_GROUPS, *LIST_FEATURES]
    for name in map(str, listed(names)):
        if name not in choices:
            raise InputError(f"features: no feature '{name}'; choose from {', '.join(choices)}")
        chosen.update(FEATURE_GROUPS.get(name, [name]))
    return tuple(name for name in LIST_FEATURES if name in chosen)

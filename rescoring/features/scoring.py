"""The settings that decide which columns a list gains, and what those columns are called."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import field
from itertools import count
from typing import Any, Self

from cslm.errors import InputError
from cslm.interfaces import SentenceScorer, check_is_read
from cslm.runtime.options import Options
from cslm.text.matching import Matching
from cslm.text.units import AS_WRITTEN, Units
from rescoring.features.catalogue import LIST_FEATURES, feature_names
from rescoring.features.options import ScoringOptions
from rescoring.nbest.lists import NBest

MODEL1 = "model1"


class FeatureSettings(ScoringOptions):
    """How models become features, and which other features are added."""

    features: Sequence[str] = ()  # groups are spelled out on construction
    units: Units = AS_WRITTEN  # for scoring; the hypotheses stay as they are
    # The units that a list has called for: by each model's number, and for Model 1.
    matchings: Mapping[str, Matching] = field(default_factory=dict)
    is_english: bool | None = None  # for prose; None until a list has settled it

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "features", feature_names(self.features))

    @classmethod
    def from_options(cls, options: Options, **changes: Any) -> Self:
        return super().from_options(options, **{"units": Units.from_options(options)} | changes)

    @property
    def needs_lexicon(self) -> bool:
        return any(LIST_FEATURES[name].needs == "lexicon" for name in self.features)

    def matching(self, model: str, recorded: Units = AS_WRITTEN) -> Matching:
        """How text is respelled for `model`, which is a model's number as a string, or MODEL1.

        Until a list has settled that, it follows the keys and the units that the model has `recorded`.
        """
        return self.matchings.get(model) or Matching.of_keys(self.units | recorded)

    def check(self, nbest: NBest, models: int) -> None:
        """Refuse a `replace=` or `members=` that does not fit the list and this number of `models`."""
        if self.members and not models:
            raise InputError("members=true: there is no model to have members; give one, or leave it out")
        if self.replace is None:
            return
        if self.members or models != 1:
            raise InputError(f"replace={self.replace}: takes one score; give one model, and no members=true")
        single = [name for name, columns in nbest.names.items() if columns.stop - columns.start == 1]
        if self.replace not in single:
            raise InputError(
                f"replace={self.replace}: the list has no one-valued feature of that name; "
                f"it has {', '.join(single) or 'none'}"
            )

    def check_models_read(self, models: Sequence[SentenceScorer]) -> None:
        """Refuse a `prose=`, `context=` or `prompt=` that all the `models` would ignore."""
        for key in "prose", "context", "prompt":
            if getattr(self, key):
                check_is_read(key, any(getattr(model, f"reads_{key}") for model in models))


def unused_labels(stem: str, taken: Container[str]) -> Iterator[str]:
    """`stem` with each number from 0 on, except for the labels that are `taken`."""
    return (label for number in count() if (label := f"{stem}{number}") not in taken)

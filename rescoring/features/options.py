"""The options that decide which columns a list gains."""

from typing import ClassVar

from cslm.options import Corpora
from cslm.runtime.options import IdleKeys, Names, Options, at_least, option
from rescoring.features.catalogue import FEATURE_GROUPS, LIST_FEATURES, feature_names


def _described(group: str) -> str:
    return (
        f"{group} (all but {', '.join(name for name in LIST_FEATURES if name not in FEATURE_GROUPS[group])})"
    )


class ScoringOptions(Options):
    """The keys that say how a model's scores enter a list, and which other features are added."""

    idle_keys: ClassVar[tuple[IdleKeys, ...]] = (
        IdleKeys(
            ["posterior_scale"],
            lambda options: (
                not any(LIST_FEATURES[name].is_posterior for name in feature_names(options.features))
            ),
            "features= names no posterior feature",
        ),
    )

    replace: str | None = option(
        "a feature of the list, such as LM0, that the model's score replaces; by default, the score is added",
        default=None,
    )
    members: bool = option(
        "add a feature for each member of the mixture, instead of one for the whole", default=False
    )
    features: Names | None = option(
        f"other features to add: any of {', '.join(LIST_FEATURES)}; "
        f"or {' or '.join(map(_described, FEATURE_GROUPS))}",
        default=None,
    )
    posterior_scale: float = option(
        "for the posterior features, multiplies the first pass's totals before they become posteriors",
        default=1.0,
        check=at_least(0.0),
    )
    prose: bool | None = option(
        "show a pretrained model capitals and a final mark; by default, only in a run whose dev gains by it",
        default=None,
    )
    context: int = option(
        "a pretrained model first reads this many earlier sentences of the same recording or document",
        default=0,
        check=at_least(0),
    )
    prompt: str | None = option("a text that a pretrained model reads before all else", default=None)


class LodrOptions(Options):
    lodr: Corpora | None = option(
        "the recogniser's training transcripts, whose bigram model becomes a feature to subtract",
        default=None,
    )

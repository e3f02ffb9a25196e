"""The options of tuning."""

from typing import ClassVar

from cslm.options import SeedOptions, ThreadOptions
from cslm.runtime.options import IdleKeys, at_least, one_of, option

METHODS = ("mert", "simplex", "gradient")


class SearchOptions(ThreadOptions, SeedOptions):
    """How the best weights are searched for."""

    idle_keys: ClassVar[tuple[IdleKeys, ...]] = (
        IdleKeys(
            ["restarts"],
            lambda options: options.method == "gradient",
            "method=gradient does not search from random points",
        ),
    )

    method: str = option(
        "how the weights are tuned: mert (minimum error rate training), simplex or gradient",
        default="mert",
        check=one_of(METHODS),
    )
    restarts: int = option(
        "how many random starting points mert and simplex search from", default=20, check=at_least(0)
    )
    stabilize: bool = option(
        "let cross-validation limit how far tuning moves the weights, and average the best restarts; "
        "false keeps the best one",
        default=True,
    )


class TuningOptions(SearchOptions):
    """The keys of the search for weights, and the metric that it makes best."""

    metric: str | None = option(
        "the metric to tune for: bleu, nist, chrf, wer, mwer, mper or cer; by default, wer or cer for "
        "speech, else bleu",
        default=None,
    )

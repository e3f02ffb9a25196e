"""The options of tuning."""

from cslm.options import SeedOptions, ThreadOptions
from cslm.runtime.options import at_least, one_of, option

METHODS = ("mert", "simplex", "gradient")


class SearchOptions(ThreadOptions, SeedOptions):
    """How the best weights are searched for."""

    method: str = option("mert, simplex or gradient", default="mert", check=one_of(METHODS))
    restarts: int = option("random starting points of mert and simplex", default=20, check=at_least(0))
    stabilize: bool = option(
        "limit the search by held-out sentences, and average the best restarts; false keeps the best one",
        default=True,
    )


class TuningOptions(SearchOptions):
    """The keys of the search for weights, and the metric that it makes best."""

    metric: str | None = option(
        "bleu, nist, chrf, wer, mwer, mper or cer; by default, wer or cer for speech, else bleu", default=None
    )

"""The options that decide which columns a list gains."""

from cslm.runtime.options import Names, Options, at_least, option


class ScoringOptions(Options):
    replace: str | None = option("the feature whose place the score takes, such as LM0", default=None)
    members: bool = option("a feature for each member of the mixture instead of one", default=False)
    features: Names | None = option(
        "fbk (the first seven), monolingual (the last six), or a list of: model1, inverse_model1, "
        "ngram_frequency, rank, duplicates, ngram_posterior, length_posterior, word_count",
        default=None,
    )
    posterior_scale: float = option(
        "multiplies the totals before they become posteriors", default=1.0, check=at_least(0)
    )

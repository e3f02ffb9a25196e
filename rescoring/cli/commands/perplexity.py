"""Measure a model and each of its members on tokenised text, with and without unknown words.

Example: cslm perplexity model=model text=test.en
"""

import cslm
from cslm.jobs.options import PerplexityOptions
from cslm.runtime.figures import Figures
from rescoring.cli.display import print_perplexity

OPTIONS = PerplexityOptions


def execute(options: PerplexityOptions) -> Figures:
    result = cslm.perplexity(**vars(options))
    for figures in result.get("models", [result]):
        if "models" in result:
            print(figures["model"])
        print_perplexity(figures)
    return result

"""Interpolate existing models, of any orders and vocabularies, into one model folder.

Example: cslm mix model=[news.arpa,talks.binary] dev.text=dev.en out=mixed
"""

import cslm
from cslm.jobs.options import MixOptions
from cslm.runtime.figures import Figures
from cslm.runtime.options import listed
from rescoring.cli.display import print_perplexity, print_table

OPTIONS = MixOptions


def execute(options: MixOptions) -> Figures:
    figures = cslm.mix(**vars(options)).figures
    weights = enumerate(zip(listed(options.model), figures["weights"], strict=True), 1)
    print_table(
        ("", "weight"), [(f"model{number}: {path}", f"{weight:.3f}") for number, (path, weight) in weights]
    )
    if options.dev_text:
        print()
        print_perplexity(figures)
    return figures

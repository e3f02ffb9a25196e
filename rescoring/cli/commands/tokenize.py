"""Split a text into words as a system does, so that it matches the system's n-best lists; or undo that.

Example: cslm tokenize system=system text=dev.en out=dev.words
"""

import rescoring
from cslm.runtime.figures import Figures
from rescoring.jobs.options.translation import TokenizeOptions

OPTIONS = TokenizeOptions


def execute(options: TokenizeOptions) -> Figures:
    return rescoring.tokenize(**vars(options))

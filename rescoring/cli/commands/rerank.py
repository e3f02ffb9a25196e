"""Write the best hypothesis of each sentence: by tuned weights, by a finished run, or by the first pass.

Example: cslm rerank nbest=test.rescored weights=weights.json out=test.best
"""

import logging

import rescoring
from cslm.runtime.figures import Figures
from rescoring.jobs.options.lists import RerankOptions

OPTIONS = RerankOptions
_log = logging.getLogger(__name__)


def execute(options: RerankOptions) -> Figures:
    result = rescoring.rerank(**vars(options))
    _log.info(
        "%s: %d sentences, %d changed from the first pass", options.out, result.sentences, result.changed
    )
    return result

"""Write the best hypothesis of each sentence: by tuned weights, by a finished run, or by the first pass.

Example: cslm rerank nbest=test.rescored weights=weights.json out=test.best
"""

import logging

import rescoring
from cslm.runtime.figures import Figures
from cslm.runtime.plurals import counted
from rescoring.jobs.options.lists import RerankOptions

OPTIONS = RerankOptions
_log = logging.getLogger(__name__)


def execute(options: RerankOptions) -> Figures:
    result = rescoring.rerank(**vars(options))
    added = f", {len(result.edits)} to a text that was not in its list" if result.edits else ""
    counts = f"{counted(result.sentences, 'sentence')}, {result.changed} changed from the first pass"
    _log.info("%s: %s%s", options.out, counts, added)
    return result

"""Add a model's score (CSLM0), its count of unknown words (OOV0) and other features to an n-best list.

Example: cslm rescore nbest=test.1000best model=model out=test.rescored
"""

import logging

import rescoring
from cslm.runtime.figures import Figures
from rescoring.jobs.options.lists import RescoreOptions

OPTIONS = RescoreOptions
_log = logging.getLogger(__name__)


def execute(options: RescoreOptions) -> Figures | None:
    result = rescoring.rescore(**vars(options))
    if result:
        _log.info("%s: %d hypotheses, with %s", options.out, result.hypotheses, " ".join(result.features))
    return result

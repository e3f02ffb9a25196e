"""Add a model's score (CSLM0), its count of unknown words (OOV0) and other features to an n-best list.

Example: cslm rescore nbest=test.1000best model=model out=test.rescored
"""

import logging

import rescoring
from cslm.runtime.figures import Figures
from cslm.runtime.plurals import counted
from rescoring.jobs.options.lists import RescoreOptions

OPTIONS = RescoreOptions
_log = logging.getLogger(__name__)


def execute(options: RescoreOptions) -> Figures | None:
    result = rescoring.rescore(**vars(options))
    if result:
        hypotheses = counted(result.hypotheses, "hypothesis")
        _log.info("%s: %s, with %s", options.out, hypotheses, " ".join(result.features))
    return result

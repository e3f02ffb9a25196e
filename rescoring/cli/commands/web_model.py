"""Make a back-off model from those of Web 1T's n-gram counts that suit a text.

Example: cslm web_model counts=web1t text=train.words out=web.arpa.gz
"""

import logging

import rescoring
from cslm.runtime.figures import Figures
from cslm.runtime.plurals import counted
from rescoring.jobs.options.speech import WebModelOptions

OPTIONS = WebModelOptions
_log = logging.getLogger(__name__)


def execute(options: WebModelOptions) -> Figures:
    result = rescoring.web_model(**vars(options))
    _log.info("%s: made from %d of %s", options.out, result.kept, counted(result.lines, "n-gram"))
    return result

"""Restore the case of a text, with a language model that keeps it.

Example: cslm recase train.text=train.en tokenize=moses text=test.lower out=test.cased
"""

import logging

import rescoring
from cslm.runtime.figures import Figures
from cslm.runtime.plurals import counted
from rescoring.jobs.options.speech import RecaseOptions

OPTIONS = RecaseOptions
_log = logging.getLogger(__name__)


def execute(options: RecaseOptions) -> Figures:
    result = rescoring.recase(**vars(options))
    sentences, words = counted(result.sentences, "sentence"), counted(result.changed, "word")
    _log.info("%s: %s, with %s changed", options.out, sentences, words)
    return result

"""Add punctuation to a text, or its alternatives to lattices and confusion networks.

Example: cslm punctuate train.text=train.it tokenize=moses language=it input=heard.it out=marked.it
"""

import logging

import rescoring
from cslm.runtime.figures import Figures
from rescoring.jobs.options.speech import PunctuateOptions

OPTIONS = PunctuateOptions
_log = logging.getLogger(__name__)


def execute(options: PunctuateOptions) -> Figures:
    result = rescoring.punctuate(**vars(options))
    _log.info("%s: %d sentences, with %d new marks", options.out, result.sentences, result.marks)
    return result

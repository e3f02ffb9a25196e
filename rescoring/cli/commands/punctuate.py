"""Add punctuation to a text, or its alternatives to lattices and confusion networks.

Example: cslm punctuate train.text=train.it tokenize=moses language=it input=heard.it out=marked.it
"""

import logging

import rescoring
from cslm.runtime.figures import Figures
from cslm.runtime.plurals import counted
from rescoring.jobs.options.speech import PunctuateOptions

OPTIONS = PunctuateOptions
_log = logging.getLogger(__name__)


def execute(options: PunctuateOptions) -> Figures:
    result = rescoring.punctuate(**vars(options))
    sentences, marks = counted(result.sentences, "sentence"), counted(result.marks, "new mark")
    _log.info("%s: %s, with %s", options.out, sentences, marks)
    return result

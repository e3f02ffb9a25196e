"""Translate text, lattices or networks with a system or a moses.ini, into readable lines or n-best lists.

Example: cslm translate system=system source=test.it out=test.en
"""

import logging

import rescoring
from cslm.runtime.figures import Figures
from cslm.runtime.plurals import counted
from rescoring.jobs.options.translation import TranslateOptions

OPTIONS = TranslateOptions
_log = logging.getLogger(__name__)


def execute(options: TranslateOptions) -> Figures | None:
    result = rescoring.translate(**vars(options))
    if result:
        sentences, words = (
            counted(result.sentences, "sentence"),
            counted(result.unknown_words, "unknown word"),
        )
        _log.info("%s: %s, with %s", options.out, sentences, words)
    return result

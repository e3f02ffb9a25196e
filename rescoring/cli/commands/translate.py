"""Translate text, lattices or networks with a system or a moses.ini, into readable lines or n-best lists.

Example: cslm translate system=system source=test.it out=test.en
"""

import logging

import rescoring
from cslm.runtime.figures import Figures
from rescoring.jobs.options.translation import TranslateOptions

OPTIONS = TranslateOptions
_log = logging.getLogger(__name__)


def execute(options: TranslateOptions) -> Figures | None:
    result = rescoring.translate(**vars(options))
    if result:
        _log.info(
            "%s: %d sentences, with %d unknown words", options.out, result.sentences, result.unknown_words
        )
    return result

"""Print the papers' tables for a corpus: rescoring with a CSLM (2006), or translating speech (2007).
setup=paper takes the 2006 paper's settings.

Example: cslm experiment data=tanaka-ja-en out=experiment
"""

import logging
from dataclasses import replace

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.display import training_progress
from rescoring.experiments.options import ExperimentOptions

OPTIONS = ExperimentOptions
KEYS_SHARING_OUT = ("data", "kind", "study")  # a sweep over these fills one folder

_log = logging.getLogger(__name__)


def execute(options: ExperimentOptions) -> Figures:
    with training_progress() as progress:
        result = rescoring.experiment(**vars(replace(options, progress=progress)))
    print(result.tables)
    _log.info("the tables of all its corpora are in %s and %s", *result.files)
    return result

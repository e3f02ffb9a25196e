"""Train or open a model, rescore the dev and test lists, tune on dev, rerank, and compare the results.

Example: cslm run train.text=train.en dev.nbest=dev.1000best dev.refs=dev.en \\
             test.nbest=test.1000best test.refs=test.en out=run
         cslm run train.nbest=train.json test.nbest=test.json out=run
"""

import logging
from dataclasses import replace
from pathlib import Path

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.display import print_comparison, training_progress
from rescoring.jobs.options.lists import RunOptions

OPTIONS = RunOptions
_log = logging.getLogger(__name__)


def execute(options: RunOptions) -> Figures:
    with training_progress() as progress:
        result = rescoring.run(**vars(replace(options, progress=progress)))
    print_comparison(result.page)
    report, best = Path(options.out, "report.html"), Path(options.out, "test.best")
    _log.info("%s has the report, and %s the best hypotheses", report, best)
    return result

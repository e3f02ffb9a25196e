"""Turn lattices or n-best lists into confusion networks; find their consensus and graph error rates.

Example: cslm confusion input=test.plf out=test.cn consensus=test.best refs=test.es
"""

import logging

import rescoring
from cslm.errors import InputError
from cslm.runtime.figures import Figures
from rescoring.cli.display import beside, print_table
from rescoring.jobs.options.speech import ConfusionOptions

OPTIONS = ConfusionOptions
_log = logging.getLogger(__name__)


def execute(options: ConfusionOptions) -> Figures:
    if not (options.out or options.consensus or options.refs):
        raise InputError("confusion needs out=, consensus= or refs=; see `cslm confusion --help`")
    result = rescoring.confusion(**vars(options))
    _log.info("%(sentences)d networks, with %(columns)d columns and %(entries)d entries", result)
    if options.refs:
        with beside([options.out, options.consensus]):
            rows = [(name.replace("_", " "), rate) for name, rate in result.error_rates.items()]
            print_table(("nearest path of", "% errors"), rows)
    return result

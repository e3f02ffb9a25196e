"""Turn a moses.ini into a system folder, which opens at once; or a system folder into Moses's files.

Example: cslm convert system=moses.ini out=system
"""

import rescoring
from cslm.runtime.figures import Figures
from rescoring.jobs.options.translation import ConvertOptions

OPTIONS = ConvertOptions


def execute(options: ConvertOptions) -> Figures:
    return rescoring.convert(**vars(options))

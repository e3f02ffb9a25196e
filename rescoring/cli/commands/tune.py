"""Find the feature weights under which a list's best hypotheses score best against the references.

Example: cslm tune nbest=dev.rescored refs=dev.en out=weights.json
"""

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.display import beside, print_table
from rescoring.jobs.options.lists import TuneOptions

OPTIONS = TuneOptions


def execute(options: TuneOptions) -> Figures:
    from rescoring.metrics.catalogue import metric_named

    result = rescoring.tune(**vars(options))
    metric, scores = metric_named(result.metric), {"first pass": result.first_pass, "tuned": result.tuned}
    with beside([options.out]):
        print_table(
            ("", metric.label), [(name, f"{score:.{metric.decimals}f}") for name, score in scores.items()]
        )
    return result

"""Score hypotheses with BLEU, NIST, chrF and error rates, and test their difference from a baseline.

Example: cslm evaluate hyp=test.best refs=test.en baseline=first-pass.best
"""

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.display import print_table
from rescoring.jobs.options.lists import EvaluateOptions

OPTIONS = EvaluateOptions


def execute(options: EvaluateOptions) -> Figures:
    from rescoring.metrics.catalogue import METRICS
    from rescoring.metrics.evaluation import SIGNATURES
    from rescoring.metrics.tables import comparison_table, error_table, score_table
    from rescoring.report.hot_words import hot_word_table

    result = rescoring.evaluate(**vars(options))
    print_table(
        *(
            comparison_table(result.significance)
            if options.baseline
            else score_table(result, result.intervals)
        )
    )
    systems = {"hypotheses": result, **({"baseline": result["baseline"]} if options.baseline else {})}
    print()
    print_table(*error_table({name: own["errors"] for name, own in systems.items()}, "wer"))
    print()
    if "hotwords" in result:
        print_table(*hot_word_table({name: own["hotwords"] for name, own in systems.items()}))
        print()
    for name, key in SIGNATURES.items():
        print(METRICS[name].label, "signature:", result[key])
    return result

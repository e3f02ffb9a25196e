"""Train a translation system on a bitext, and tune it on dev.

Example: cslm build train.source=train.it train.target=train.en dev.source=dev.it dev.refs=dev.en out=system
"""

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.display import print_table
from rescoring.jobs.options.translation import BuildOptions

OPTIONS = BuildOptions


def execute(options: BuildOptions) -> Figures:
    from rescoring.metrics.catalogue import metric_named

    result = rescoring.build(**vars(options))
    counts = {"training pairs": result.pairs, "skipped pairs": result.skipped}
    counts |= {f"entries of {name}": count for name, count in result.entries.items()}
    label = metric_named(result.metric).label
    scores = [
        (f"{label} on {part}", result[part]["tuned"]) for part in ("dev", "second_dev") if part in result
    ]
    print_table(
        ("system", options.kind), [*((name, f"{count:,}") for name, count in counts.items()), *scores]
    )
    return result

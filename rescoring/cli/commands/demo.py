"""Run the whole pipeline, offline, on a small synthetic sample of travel phrases with recognition errors.

Example: cslm demo out=demo
"""

from dataclasses import replace

import rescoring
from cslm.runtime.figures import Figures
from rescoring.cli.display import print_comparison, training_progress
from rescoring.jobs.options.lists import DEMO_FILES, DEMO_SETTINGS, DemoOptions

OPTIONS = DemoOptions
_FIXED_SHOWN = 3


def execute(options: DemoOptions) -> Figures:
    keys = " ".join(
        f"{keyword.replace('_', '.')}={value}" for keyword, value in (DEMO_SETTINGS | DEMO_FILES).items()
    )
    print("The sample is synthetic, made from a small grammar: its figures say nothing about real data.")
    print(f"$ cslm run {keys}\n", flush=True)
    with training_progress() as progress:
        result = rescoring.demo(**vars(replace(options, progress=progress)))
    print_comparison(result.page)
    for heard, best in result.fixed[:_FIXED_SHOWN]:
        print(f"\nfirst pass  {heard}\nrescored    {best}")
    before, after = (result.test[system]["wer"] for system in ("first_pass", "rescored"))
    where = (
        f"{options.out}/run/report.html has the report" if options.out else "add out=DIR to keep the report"
    )
    print(f"\nTest WER went from {before:.2f} to {after:.2f}; {where}.")
    return result

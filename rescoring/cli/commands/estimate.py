"""Estimate a modified Kneser-Ney model of a text of any length, as an ARPA file or a model folder.

Example: cslm estimate text=[books.txt.gz,news.txt] prune=[0,0,1] out=words.arpa
"""

import sys
from dataclasses import replace

import cslm
from cslm.jobs.options import EstimateOptions
from cslm.runtime.figures import Figures
from cslm.runtime.plurals import counted
from rescoring.cli.display import beside, print_table, training_progress

OPTIONS = EstimateOptions


def execute(options: EstimateOptions) -> Figures:
    with training_progress() as progress:
        if sys.stderr.isatty():  # for someone who waits; in a log, a bad text gets its one line alone
            progress("estimate", 0, "reading")
        figures = cslm.estimate(**vars(replace(options, progress=progress))).figures
    with beside([options.out]):
        print(f"{counted(figures['sentences'], 'sentence')}, {counted(figures['words'], 'word')}")
        print_table(("order", "n-grams"), [tuple(map(str, row)) for row in enumerate(figures["ngrams"], 1)])
    return figures

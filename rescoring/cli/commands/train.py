"""Train a back-off model and seven networks on tokenised text, and mix them with weights from dev.

Example: cslm train train.text=train.en dev.text=dev.en out=model
"""

from dataclasses import replace

import cslm
from cslm.jobs.options import TrainOptions
from cslm.runtime.figures import Figures
from rescoring.cli.display import print_perplexity, training_progress

OPTIONS = TrainOptions


def execute(options: TrainOptions) -> Figures | None:
    with training_progress() as progress:
        model = cslm.train(**vars(replace(options, progress=progress)))
    if model is None:
        return None
    print_perplexity(model.figures)
    return model.figures

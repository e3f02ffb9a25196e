"""Scoring each sentence of a text."""

import numpy as np

from cslm.jobs.job import job
from cslm.jobs.options import ScoreOptions
from cslm.jobs.perplexity import models_with_text
from cslm.runtime.figures import Result
from cslm.text.bitexts import read_translation
from cslm.text.files import read_sentences
from cslm.text.sentences import Text


class ScoreResult(Result):
    sentences: int
    log_probability: list[float]  # of the whole text, for each column of `scores`
    scores: np.ndarray  # [sentences, columns]: a column for each model, or two if it reads in both directions


@job(ScoreOptions)
def score(options: ScoreOptions) -> ScoreResult:
    """Compute the natural-log probability of each line of a tokenised text, under each model."""
    if options.source:
        text = read_translation(options.source, options.text, options.ids)
    else:
        text = Text.of(read_sentences(options.text, has_ids=options.ids).texts)
    scores = np.concatenate(
        [model.without_units.score_text(own).log_probs for _, model, own in models_with_text(options, text)]
    )
    return ScoreResult(
        {"sentences": len(text), "log_probability": scores.sum(axis=1).tolist()}, scores=scores.T
    )

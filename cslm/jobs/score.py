"""Scoring each sentence of a text."""

import numpy as np

from cslm.interfaces import Lines
from cslm.jobs.job import job
from cslm.jobs.options import ScoreOptions
from cslm.jobs.perplexity import matched_models
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Result
from cslm.text.bitexts import read_pairs, translation_of
from cslm.text.files import read_sentences
from cslm.text.sentences import Text


class ScoreResult(Result):
    sentences: int
    log_probability: list[float]  # of the whole text, for each column of `scores`
    scores: np.ndarray  # [sentences, columns]: a column for each model, or two if it reads in both directions


@job(ScoreOptions)
def score(options: ScoreOptions) -> ScoreResult:
    """Compute the natural-log probability of each line of a tokenised text, under each model."""
    sources = None
    if options.source:
        with announced_on_success():
            sources, lines = read_pairs(options.source, options.text, options.ids)
            text = translation_of(sources, lines, (options.source, options.text))
    else:
        text = Text.of(lines := read_sentences(options.text, has_ids=options.ids).texts)
    given, models = Lines(text, lines, sources), matched_models(options, text)
    scores = np.concatenate([model.score_lines(given, matching).log_probs for _, model, matching in models])
    return ScoreResult(
        {"sentences": len(text), "log_probability": scores.sum(axis=1).tolist()}, scores=scores.T
    )

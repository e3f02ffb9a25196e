"""Scoring each sentence of a text."""

import numpy as np

from cslm.interfaces import SentenceScorer
from cslm.jobs.job import job
from cslm.jobs.options import ScoreOptions
from cslm.jobs.perplexity import models_with_text
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Result
from cslm.scorers.strings import StringScorer
from cslm.text.bitexts import read_pairs, translation_of
from cslm.text.files import read_sentences
from cslm.text.sentences import Text
from cslm.text.units import Units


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

    def log_probs(model: SentenceScorer, in_own_words: Text) -> np.ndarray:
        if not isinstance(model, StringScorer):
            return model.without_units.score_text(in_own_words).log_probs
        own_sources = None if sources is None else [*sources, *[""] * len(lines)][: len(lines)]
        return model.score_strings(
            list(lines), own_sources, Units.from_options(options) | model.units
        ).log_probs

    scores = np.concatenate([log_probs(model, own) for _, model, own in models_with_text(options, text)])
    return ScoreResult(
        {"sentences": len(text), "log_probability": scores.sum(axis=1).tolist()}, scores=scores.T
    )

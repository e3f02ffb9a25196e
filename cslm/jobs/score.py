"""Scoring each sentence of a text."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack

import numpy as np

from cslm.interfaces import Lines, check_is_read
from cslm.jobs.job import job
from cslm.jobs.options import ScoreOptions
from cslm.jobs.perplexity import matched_models
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Result
from cslm.text.bitexts import read_pairs, translation_of
from cslm.text.prose import Prose, is_english
from cslm.text.sentences import Text
from cslm.text.streamed import StreamedText


class ScoreResult(Result):
    sentences: int
    log_probability: list[float]  # of the whole text, for each column of `scores`
    scores: np.ndarray  # [sentences, columns]: a column for each model, or two if it reads in both directions


@job(ScoreOptions)
def score(options: ScoreOptions) -> ScoreResult:
    """Compute the natural-log probability of each line of a tokenised text, under each model."""
    with ExitStack() as cleanup:
        if options.source:
            with announced_on_success():
                sources, lines = read_pairs(options.source, options.text, options.ids)
                text = translation_of(sources, lines, (options.source, options.text))
            scores = _scores(options, text, lambda: [Lines(text, lines, sources)])
        else:
            file = StreamedText([options.text], options.ids, cleanup, keeps_blanks=True)
            scores = _scores(
                options, file.sample(), lambda: (Lines(Text.of(part), part) for part in file.parts())
            )
    figures = {"sentences": scores.shape[1], "log_probability": scores.sum(axis=1).tolist()}
    return ScoreResult(figures, scores=scores.T)


def _scores(options: ScoreOptions, sample: Text, parts: Callable[[], Iterable[Lines]]) -> np.ndarray:
    """[columns, sentences]. Switches are settled on the `sample`, and each model reads the `parts` anew."""
    prose, prompt = Prose(is_english(sample)) if options.prose else None, options.prompt or ""
    scores, are_read = [], {key: False for key in ("prose", "prompt") if getattr(options, key)}
    for _, model, matching in matched_models(options, sample):
        shown = (lines._replace(prose=prose, prompt=prompt) for lines in parts())
        scores.append(np.hstack([model.score_lines(lines, matching).log_probs for lines in shown]))
        are_read |= {key: True for key in are_read if getattr(model, f"reads_{key}")}
    for key, is_read in are_read.items():
        check_is_read(key, is_read)
    return np.vstack(scores)

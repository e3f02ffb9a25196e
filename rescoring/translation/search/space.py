"""The options of some sentences, weighted and indexed for the search's kernels."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import kernel
from cslm.arrays.ragged import distinct_rows
from cslm.arrays.spans import offsets_of
from rescoring.translation.limits import LONGEST_JUMP, UNLIMITED
from rescoring.translation.search.translation_options import TranslationOptions, weighted
from rescoring.translation.system import DISTORTION, REORDERING, System


class ReorderingRules(NamedTuple):
    distortion_weight: float
    distortion_limit: int
    jump_limit: int
    has_orientations: bool


class SearchSpace(NamedTuple):
    """The translation options of some sentences, as the arrays that the search's kernels read."""

    columns: np.ndarray  # each sentence's first among all columns, and one more
    spans: np.ndarray  # [all columns, widest + 1]: width w has the options from [column, w - 1] to the next
    futures: np.ndarray  # [all columns, longest + 1]: the best estimate from a column to each end
    starts: np.ndarray  # for each option, like the next four
    ends: np.ndarray
    gains: np.ndarray  # [options, orientations]: the weighted features, but for the language models
    promises: np.ndarray  # [orientations, options]: the gains, with estimates for models that lack a guide
    forward_classes: np.ndarray  # rows of `forward_gains`, so that options which are alike recombine
    forward_gains: np.ndarray  # [classes, orientations of the next phrase]; class 0 gains nothing
    rules: ReorderingRules


def search_space(options: TranslationOptions, system: System) -> SearchSpace:
    """Weigh and index the options, and compute the future cost estimates (Koehn 2004)."""
    columns, widths = offsets_of(options.lengths), options.ends - options.starts
    origins, widest = columns[options.sentences] + options.starts, widths.max()
    bounds = offsets_of(np.bincount(origins * widest + widths - 1, minlength=columns[-1] * widest))
    spans = bounds[np.arange(columns[-1])[:, None] * widest + np.arange(widest + 1)]

    scores = weighted(options.features, system)
    best = np.full((columns[-1], widest), -np.inf)
    np.maximum.at(best, (origins, widths - 1), scores + options.estimates.sum(axis=1))

    has_orientations = system.reordering is not None
    orientations = options.orientations * (system.vector[system.names[REORDERING]] if has_orientations else 0)
    forward = np.vstack([np.zeros(3), orientations[:, 3:]]) + 0.0  # -0 and 0 must have the same bytes
    firsts, classes = distinct_rows(forward)

    gains = scores[:, None] + orientations[:, :3]
    is_guessed = [model.guide is None for model in system.models.values()]
    promises = gains + options.estimates[:, is_guessed].sum(axis=1, keepdims=True)

    limits = system.limits
    farthest = LONGEST_JUMP if limits.distortion_limit == UNLIMITED else limits.distortion_limit
    return SearchSpace(
        columns=columns,
        spans=spans,
        futures=_futures(best, columns, options.lengths.max()),
        starts=options.starts,
        ends=options.ends,
        gains=gains,
        promises=promises.T.copy(),
        forward_classes=classes[1:],
        forward_gains=forward[firsts],
        rules=ReorderingRules(system.weight(DISTORTION), farthest, limits.jump_limit, has_orientations),
    )


@kernel
def _futures(best: np.ndarray, columns: np.ndarray, longest: int) -> np.ndarray:
    """The best estimate for each run of columns, from the `best` single option of each span."""
    futures = np.empty((len(best), longest + 1))
    for sentence in range(len(columns) - 1):
        first = columns[sentence]
        for end in range(1, columns[sentence + 1] - first + 1):
            for start in range(end - 1, -1, -1):
                future = -np.inf
                for width in range(1, min(best.shape[1], end - start) + 1):
                    rest = futures[first + start + width, end] if start + width < end else 0.0
                    future = max(future, best[first + start, width - 1] + rest)
                futures[first + start, end] = future
    return futures

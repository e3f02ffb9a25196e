"""Hot words where no weights were tuned for them: they are added to a ranking that is otherwise finished.

So a near miss is judged by its odds alone, and not by a language model that has never seen the hot word.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rescoring.hotwords.lists import HOT_WORDS, NEAR_MISS_ODDS, NEAR_MISSES, HotWordProposer, added_already
from rescoring.hotwords.matching import HotWords
from rescoring.hotwords.odds import BONUS
from rescoring.hotwords.units import keys_of
from rescoring.nbest.lists import LENGTH_TERM, NBest
from rescoring.nbest.proposals import with_proposals
from rescoring.tuning.weights import Weights, dense_scores

# In nats. The odds were fitted on lists that had every rare word that was spoken, so they are held back.
DEFAULT_WEIGHTS = {HOT_WORDS: BONUS, NEAR_MISSES: -0.5, NEAR_MISS_ODDS: 1.0}

_NO_LOG_PROBABILITY = re.compile(
    f"{LENGTH_TERM.pattern}|.*(OOV|Penalty|Frequency|Duplicates|Corrected|Overruled|HotWords).*"
)


def with_hot_words(
    nbest: NBest, scores: np.ndarray, by_id: Mapping[str, HotWords], weights: Weights | None = None
) -> tuple[NBest, np.ndarray]:
    """Favour and propose hot words, with the default weights.

    Args:
        nbest: The lists.
        scores: A score for each of their hypotheses.
        by_id: The hot words of each list.
        weights: Those that gave the scores, unless the first pass did.

    Returns:
        The lists with the proposals, each of which has its parent's features, and the new scores.
    """
    if not any(by_id.get(name) for name in nbest.ids):
        return nbest, scores
    featured, proposals = HotWordProposer(by_id).features_and_proposals(nbest, scores)
    longer = with_proposals(featured, proposals)
    # A proposal takes over its parent's total, which is how its parent's score reaches it too.
    totals = scores.copy()
    for row, proposal in added_already(nbest, proposals).items():
        totals[row] = max(scores[row], scores[proposal.parent])
    inherited = with_proposals(replace(featured, totals=totals), proposals).totals
    bonus = dense_scores({label: (weight,) for label, weight in DEFAULT_WEIGHTS.items()}, longer)
    return longer, inherited + bonus * (_one_nat(weights) if weights else 1.0)


def hot_word_counts(nbest: NBest, by_id: Mapping[str, HotWords]) -> np.ndarray:
    """For each hypothesis, the summed weights of the hot words that it holds."""
    counts = np.zeros(len(nbest))
    for name, start, stop in zip(nbest.ids, nbest.offsets, nbest.offsets[1:], strict=False):
        if hotwords := by_id.get(name):
            counts[start:stop] = [
                hotwords.score(keys_of(text)) for text in nbest.texts.take(slice(start, stop))
            ]
    return counts


def _one_nat(weights: Weights) -> float:
    """What a hypothesis gains if every model gives it a nat more. Tuned weights have no fixed scale."""
    of_models = [
        each for name, row in weights.dense.items() if not _NO_LOG_PROBABILITY.fullmatch(name) for each in row
    ]
    of_models.append(weights.total)
    return sum(of_models) if sum(of_models) > 0 else sum(map(abs, of_models)) or 1.0

"""From source sentences to n-best lists, a window at a time."""

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.arrays.spans import cut_by_budget
from cslm.text.selections import as_strings
from rescoring.nbest.lists import NBest
from rescoring.speech.arrays import ConfusionArrays
from rescoring.translation.phrases.extraction import DISCONTINUOUS, MONOTONE, SWAP
from rescoring.translation.search.derivations import Derivations, best_derivations
from rescoring.translation.search.spans import spans_in
from rescoring.translation.search.stacks import breadth, search
from rescoring.translation.search.translation_options import TranslationOptions, collect_options
from rescoring.translation.system import DISTORTION, REORDERING, TUPLE_MODEL, System

_ARCS_AT_ONCE, _MOST_WORDS_AT_ONCE = 400_000, 1000


def windows(source: ConfusionArrays, system: System, hypotheses: int) -> list[slice]:
    """The runs of sentences to decode together. No translation depends on its neighbours."""
    words = min(_ARCS_AT_ONCE // max(breadth(system), hypotheses), _MOST_WORDS_AT_ONCE)
    return cut_by_budget(source.offsets, words)


def decode(source: ConfusionArrays, window: slice, system: System, hypotheses: int, distinct: bool) -> NBest:
    """Translate some sentences.

    Args:
        source: The whole input.
        window: The sentences to translate, such as one of `windows`.
        system: The models, weights and limits.
        hypotheses: The most translations for each sentence.
        distinct: Whether each string is listed once, with its best derivation.

    Returns:
        An n-best list with the system's features, each sentence's best translation first.
    """
    options = collect_options(spans_in(source.part(window), system.tables.values()), system)
    derivations = best_derivations(search(options, system), options.targets, hypotheses, distinct)
    features = _features(derivations, options, system)
    ids, texts = source.ids[window], as_strings(derivations.text(options.targets))
    tuples = as_strings(derivations.text(options.texts[TUPLE_MODEL])) if system.has_tuples else None
    return NBest(ids, derivations.lists, texts, derivations.scores, features, system.names, tuples=tuples)


def _features(derivations: Derivations, options: TranslationOptions, system: System) -> np.ndarray:
    """Each derivation's features. They are computed afresh, so that the search need carry only a total."""
    chosen, firsts = derivations.options, derivations.offsets[:-1]
    features = np.add.reduceat(options.features[chosen], firsts)
    for name, model in system.models.items():
        features[:, system.column(name)] = model.sentence_log_probs(derivations.text(options.texts[name]))

    starts, ends = options.starts[chosen], options.ends[chosen]
    last_starts, last_ends = np.roll(starts, 1), np.roll(ends, 1)
    last_starts[firsts] = last_ends[firsts] = 0
    features[:, system.column(DISTORTION)] = -np.add.reduceat(np.abs(starts - last_ends), firsts)
    if system.reordering is not None:
        kinds = np.select([starts == last_ends, ends == last_starts], [MONOTONE, SWAP], DISCONTINUOUS)
        backward = options.orientations[chosen, kinds]
        forward = options.orientations[np.roll(chosen, 1), 3 + kinds]
        forward[firsts] = 0
        cells = 3 * row_numbers(derivations.offsets) + kinds
        sums = [np.bincount(cells, side, 3 * len(firsts)).reshape(-1, 3) for side in (backward, forward)]
        features[:, system.names[REORDERING]] = np.hstack(sums)
    return features

"""The ways to translate each span of the input. The search sees only these, and never a source word."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import best_of_each_group, distinct_rows, ranges
from cslm.arrays.spans import offsets_of
from cslm.text.selections import distinct_sentences, sentences_of
from cslm.text.sentences import Text
from rescoring.nbest.lists import UNKNOWN_WORDS, WORD_PENALTY
from rescoring.translation.search.spans import Spans
from rescoring.translation.system import PHRASE_PENALTY, POSTERIOR, TUPLE_PREFIX, System
from rescoring.translation.tables import Pairs
from rescoring.translation.tuples.segmentation import tuple_words


class TranslationOptions(NamedTuple):
    """Each option is one target phrase for one span. They come in the order of their spans."""

    lengths: np.ndarray  # of each sentence, in columns
    sentences: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    targets: Text
    texts: dict[str, Text]  # what each model scores: the target, or the tuple
    features: np.ndarray  # [options, the system's columns]: 0 for all that depend on a context
    orientations: np.ndarray  # [options, 6]: log probabilities, and 0 where there is no table or entry
    estimates: np.ndarray  # [options, models]: weighted, of the target without a context


def collect_options(spans: Spans, system: System) -> TranslationOptions:
    """Look up each span in the system's tables, and keep its best translations with their features."""
    phrases, numbers = distinct_sentences(spans.words)
    found = [
        _within_table_limit(_pairs_in_all(path, phrases, system), phrases, system) for path in system.paths
    ]
    pairs = Pairs.join([*found, _passed_through(phrases, found, system)])
    pairs = pairs.take(np.argsort(pairs.phrases, kind="stable")).compacted()

    orientations = np.zeros((len(pairs.phrases), 6))
    if system.reordering is not None:
        listed = system.reordering.lookup(phrases)
        rows, listed_rows = pairs.shared_with(listed)
        orientations[rows] = listed.scores[listed_rows]

    offsets = offsets_of(np.bincount(pairs.phrases, minlength=len(phrases)))
    counts = np.diff(offsets)[numbers]
    rows = ranges(offsets[numbers], counts)
    texts = _texts(pairs, phrases, system)
    for name, model in system.models.items():
        if model.unknown_feature:
            pairs.scores[:, system.column(model.unknown_feature)] = model.unknown_words(texts[name])
    estimates = _estimates(texts, len(pairs.phrases), system)[rows]
    owners = np.repeat(np.arange(len(counts)), counts)  # each option's span
    features = pairs.scores[rows]
    if system.has_posterior:
        features[:, system.column(POSTERIOR)] = spans.log_posteriors[owners]
        kept = _best_of_each_run(spans, owners, weighted(features, system) + estimates.sum(axis=1), system)
        rows, owners, features, estimates = rows[kept], owners[kept], features[kept], estimates[kept]
    return TranslationOptions(
        spans.lengths,
        spans.sentences[owners],
        spans.starts[owners],
        spans.ends[owners],
        sentences_of(pairs.targets, rows),
        {name: sentences_of(text, rows) for name, text in texts.items()},
        features,
        orientations[rows],
        estimates,
    )


def weighted(features: np.ndarray, system: System) -> np.ndarray:
    """Each row of features, summed under the system's weights."""
    return np.einsum("of,f->o", features, system.vector)  # BLAS would round by a row's place in the window


def _pairs_in_all(path: list[str], phrases: Text, system: System) -> Pairs:
    """The pairs that all these tables have, with the system's features as their scores."""
    first, *others = path
    pairs = system.tables[first].lookup(phrases)
    features = _penalties(pairs.targets, 1, system)
    features[:, system.names[first]] = pairs.scores
    pairs = pairs._replace(scores=features)
    for name in others:
        listed = system.tables[name].lookup(phrases)
        rows, listed_rows = pairs.shared_with(listed)
        pairs = pairs.take(rows)
        pairs.scores[:, system.names[name]] = listed.scores[listed_rows]
    return pairs


def _within_table_limit(pairs: Pairs, phrases: Text, system: System) -> Pairs:
    estimates = _estimates(_texts(pairs, phrases, system), len(pairs.phrases), system).sum(axis=1)
    estimates += weighted(pairs.scores, system)
    most = system.limits.table_limit or len(estimates)
    return pairs.take(best_of_each_group(pairs.phrases, estimates, most))


def _best_of_each_run(spans: Spans, owners: np.ndarray, estimates: np.ndarray, system: System) -> np.ndarray:
    """All the readings of some columns together get as many options as one phrase of a text."""
    runs = distinct_rows(np.column_stack([spans.sentences, spans.starts, spans.ends]))[1][owners]
    most = system.limits.table_limit * len(system.paths) or len(runs)
    return np.sort(best_of_each_group(runs, estimates, most))


def _passed_through(phrases: Text, found: list[Pairs], system: System) -> Pairs:
    """Pairs that copy the single words which no table translates by themselves, and the empty phrase."""
    translated = np.concatenate([part.phrases for part in found])
    rows = np.setdiff1d(np.flatnonzero(phrases.lengths <= 1), translated)
    targets = sentences_of(phrases, rows)
    features = _penalties(targets, targets.lengths, system)
    features[:, system.column(UNKNOWN_WORDS)] = targets.lengths
    return Pairs(rows, targets, features)


def _penalties(targets: Text, phrases: np.ndarray | int, system: System) -> np.ndarray:
    """Rows of features that hold only the word penalty, and `phrases` as the phrase penalty."""
    features = np.zeros((len(targets), len(system.vector)))
    features[:, system.column(WORD_PENALTY)] = -targets.lengths
    if PHRASE_PENALTY in system.names:
        features[:, system.column(PHRASE_PENALTY)] = phrases
    return features


def _texts(pairs: Pairs, phrases: Text, system: System) -> dict[str, Text]:
    texts = dict.fromkeys(system.models, pairs.targets)
    if system.has_tuples:
        tuples = tuple_words(sentences_of(phrases, pairs.phrases), pairs.targets)
        texts |= {name: tuples for name in texts if name.startswith(TUPLE_PREFIX)}
    return texts


def _estimates(texts: dict[str, Text], count: int, system: System) -> np.ndarray:
    estimates = np.empty((count, len(system.models)))
    for column, (name, model) in enumerate(system.models.items()):
        estimates[:, column] = system.weight(name) * model.estimates(texts[name])
    return estimates

"""A tuple system's table, and its back-off model over tuples."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.backoff import BackoffTable
from cslm.backoff.estimation import estimate_backoff
from cslm.errors import InputError
from cslm.text.selections import sentences_of, spans_of
from cslm.text.sentences import Text
from rescoring.translation.corpus import AlignedText
from rescoring.translation.phrases.lexical import lexical_probs
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.tables import PairTable
from rescoring.translation.tuples.segmentation import segmented, tuple_words


class Tuples(NamedTuple):
    """What training a tuple system produces."""

    table: PairTable  # with Model 1's scores: of the source given the target, and the reverse
    model: BackoffTable
    text: Text  # the training pairs as sentences of tuples


def train_tuples(text: AlignedText, recipe: SystemRecipe) -> Tuples:
    """Cut the text into tuples under each of the recipe's heuristics, and estimate a table and a model."""
    cuts = [segmented(text.bitext, text.links(heuristic), text.tags) for heuristic in recipe.heuristics]
    sources, targets = Text.join([cut.sources for cut in cuts]), Text.join([cut.targets for cut in cuts])
    if not (count := len(sources)):
        raise InputError("no training pair has a link, so there are no tuples; check the alignments")
    embedded = _embedded_words(text, sources, targets)
    sources, targets = Text.join([sources, embedded[0]]), Text.join([targets, embedded[1]])
    words = tuple_words(sources, targets)
    offsets = offsets_of(np.concatenate([np.diff(cut.offsets) for cut in cuts]))
    sentences = Text(words.vocabulary, words.tokens[:count], offsets).without_blanks()
    model = _with_unigrams(estimate_backoff(sentences, recipe.tuple_order), words.tokens[count:])

    _, firsts = np.unique(words.tokens, return_index=True)
    lexicon = text.model1
    sources = sentences_of(sources, firsts).encoded(lexicon.source_words)
    targets = sentences_of(targets, firsts).encoded(lexicon.target_words)
    inverse = lexical_probs(lexicon.inverse, sources, targets, None)
    direct = lexical_probs(lexicon.direct, targets, sources, None)
    return Tuples(PairTable.of(sources, targets, np.column_stack([inverse, direct])), model, sentences)


def _embedded_words(text: AlignedText, sources: Text, targets: Text) -> tuple[Text, Text]:
    """The two ends of each link of the intersection whose source word no tuple translates by itself."""
    source, target = text.bitext.source, text.bitext.target
    is_single = (sources.lengths == 1) & (targets.lengths > 0)
    alone = sentences_of(sources, np.flatnonzero(is_single)).encoded(source.vocabulary).tokens
    source_places, target_places = text.links("intersection").places(text.bitext)
    embedded = np.flatnonzero(~np.isin(source.tokens[source_places], alone))
    ones = np.ones_like(embedded)
    return spans_of(source, source_places[embedded], ones), spans_of(target, target_places[embedded], ones)


def _with_unigrams(model: BackoffTable, links: np.ndarray) -> BackoffTable:
    """Smoothing left each unseen tuple the same probability. They share it anew, by their links' counts."""
    if not len(links):
        return model
    unigrams, *others = model.levels()
    tuples, counts = np.unique(links, return_counts=True)
    log_probs = unigrams.log_probs.copy()
    log_probs[tuples] += np.log(counts / counts.mean())
    return BackoffTable(model.vocabulary, [unigrams._replace(log_probs=log_probs), *others])

"""Lexical weights (Koehn, Och and Marcu 2003): how well the words of one phrase explain those of another."""

from collections.abc import Sequence

import numpy as np

from cslm.arrays.ragged import places_in_rows, ranges, row_numbers
from cslm.arrays.spans import cut_by_budget, offsets_of
from cslm.text.sentences import Text
from rescoring.lexicon import Bitext, Lexicon, TranslationTable
from rescoring.lexicon.table import NULL_WORD, with_null
from rescoring.translation.alignment.links import Links

_DECIMALS = 7  # of Moses's lex files, from which it scores phrases
_CELLS_AT_ONCE = 1 << 20


def linked_lexicon(bitext: Bitext, alignments: Sequence[Links]) -> Lexicon:
    """Moses's lexicon: the relative frequencies of links. An unaligned word is linked to the empty word."""
    source, target, sources, targets = bitext.source, bitext.target, [], []
    for links in alignments:
        source_places, target_places = links.places(bitext)
        unaligned_sources = np.delete(source.tokens, source_places)
        unaligned_targets = np.delete(target.tokens, target_places)
        sources += [
            source.tokens[source_places],
            unaligned_sources,
            np.full_like(unaligned_targets, NULL_WORD),
        ]
        targets += [
            target.tokens[target_places],
            np.full_like(unaligned_sources, NULL_WORD),
            unaligned_targets,
        ]
    source_words, target_words = np.concatenate(sources), np.concatenate(targets)
    direct = _frequencies(target_words, source_words, len(target.vocabulary))
    inverse = _frequencies(source_words, target_words, len(source.vocabulary))
    return Lexicon(source.vocabulary, target.vocabulary, direct, inverse)


def _frequencies(words: np.ndarray, givens: np.ndarray, size: int) -> TranslationTable:
    keys, counts = np.unique(words.astype(np.int64) << 32 | givens, return_counts=True)
    offsets = offsets_of(np.bincount(keys >> 32, minlength=size))
    givens = keys.astype(np.int32)
    probs = counts / np.bincount(givens, counts)[givens]
    return TranslationTable(offsets, givens, probs.round(_DECIMALS).astype(np.float32))


def lexical_probs(
    table: TranslationTable, predicted: Text, given: Text, links: np.ndarray | None
) -> np.ndarray:
    """For each pair, the product over `predicted` of each word's mean probability given some of `given`.

    Bit i of `links[pair, j]` chooses given word i for word j, and a word without links has the empty word.
    Without `links` this is Model 1, where each word has them all.
    """
    parts = cut_by_budget(offsets_of(predicted.lengths * (given.lengths + 1)), _CELLS_AT_ONCE)
    probs = np.empty(len(predicted))
    for pairs in parts:
        own_links = None if links is None else links[pairs]
        probs[pairs] = _products(table, predicted.part(pairs), with_null(given.part(pairs)), own_links)
    return probs


def _products(table: TranslationTable, predicted: Text, given: Text, links: np.ndarray | None) -> np.ndarray:
    pairs = row_numbers(predicted.offsets)
    widths = given.lengths[pairs]
    words, givens = np.repeat(np.arange(len(pairs)), widths), ranges(given.offsets[pairs], widths)
    if links is not None:
        masks = links[pairs, places_in_rows(predicted.offsets)].astype(np.int32)
        is_chosen = (masks << 1 | (masks == 0))[words] >> places_in_rows(offsets_of(widths)) & 1 == 1
        words, givens = words[is_chosen], givens[is_chosen]
    probs = table.lookup(predicted.tokens[words], given.tokens[givens])
    means = np.bincount(words, probs) / np.bincount(words)
    return np.exp(np.bincount(pairs, np.log(means), len(predicted)))

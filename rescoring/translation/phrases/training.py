"""The tables of a phrase-based system (Bertoldi et al. 2007, section 2.5), scored as Moses scores them."""

from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import distinct_rows
from cslm.arrays.spans import distinct_spans
from cslm.text.selections import spans_of
from cslm.text.sentences import Text
from rescoring.lexicon import Bitext, Lexicon
from rescoring.translation.alignment.links import Links
from rescoring.translation.corpus import AlignedText
from rescoring.translation.limits import LONGEST_PHRASE
from rescoring.translation.phrases.extraction import Instances, phrase_instances, word_instances
from rescoring.translation.phrases.lexical import lexical_probs, linked_lexicon
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.tables import PairTable

_ORIENTATION_PRIOR = 0.5

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
# Each set of words as a byte, ranked like the sorted list of its members: Moses's order for ties.
_RANKS = np.argsort(sorted(range(256), key=lambda byte: _BITS[byte].nonzero()[0].tolist())).astype(np.uint8)


class _NumberedInstances(NamedTuple):
    """Each instance has a number for its source phrase, its target phrase and the pair of them."""

    instances: Instances
    sources: np.ndarray
    targets: np.ndarray
    pairs: np.ndarray
    firsts: np.ndarray  # each pair's first instance

    @staticmethod
    def of(bitext: Bitext, instances: Instances) -> "_NumberedInstances":
        starts, ends = instances.starts.T.copy(), (instances.starts + instances.lengths).T.copy()
        _, sources = distinct_spans(bitext.source.tokens, starts[0], ends[0])
        _, targets = distinct_spans(bitext.target.tokens, starts[1], ends[1])
        firsts, pairs = distinct_rows(np.column_stack([sources, targets]))
        return _NumberedInstances(instances, sources, targets, pairs, firsts)

    def phrases(self, bitext: Bitext) -> tuple[Text, Text]:
        """Each pair's two sides."""
        starts, lengths = self.instances.starts[self.firsts].T, self.instances.lengths[self.firsts].T
        return spans_of(bitext.source, starts[0], lengths[0]), spans_of(bitext.target, starts[1], lengths[1])


def train_phrases(text: AlignedText, recipe: SystemRecipe) -> tuple[list[PairTable], PairTable | None]:
    """The phrase tables, and one reordering table for them all."""
    parts = text.by_corpus() if recipe.table_per_corpus else [text]
    extracted = [_extracted(part, recipe) for part in parts]
    tables = [_scored(part, *found, recipe) for part, found in zip(parts, extracted, strict=True)]
    if not recipe.reordering:
        return tables, None
    numbered, _ = _extracted(text, recipe) if len(parts) > 1 else extracted[0]
    return tables, _reordering_table(text.bitext, numbered)


def _extracted(text: AlignedText, recipe: SystemRecipe) -> tuple[_NumberedInstances, list[Links]]:
    bitext, alignments = text.bitext, list(map(text.links, recipe.heuristics))
    instances = Instances.join([phrase_instances(bitext, each, recipe.phrase_length) for each in alignments])
    if recipe.single_words:
        instances = _with_new_words(bitext, instances, word_instances(bitext, text.direct))
    return _NumberedInstances.of(bitext, instances), alignments


def _scored(
    text: AlignedText, numbered: _NumberedInstances, alignments: list[Links], recipe: SystemRecipe
) -> PairTable:
    by_links = recipe.lexical == "links"
    lexicon = linked_lexicon(text.bitext, alignments) if by_links else text.model1
    return _phrase_table(text.bitext, numbered, lexicon, by_links)


def _with_new_words(bitext: Bitext, phrases: Instances, words: Instances) -> Instances:
    """The phrases, and those pairs of single words that are not among them."""

    def keys(starts: np.ndarray) -> np.ndarray:
        return bitext.source.tokens[starts[:, 0]].astype(np.int64) << 32 | bitext.target.tokens[starts[:, 1]]

    known = keys(phrases.starts[(phrases.lengths == 1).all(axis=1)])
    return Instances.join([phrases, words.take(~np.isin(keys(words.starts), known))])


def _phrase_table(
    bitext: Bitext, numbered: _NumberedInstances, lexicon: Lexicon, by_links: bool
) -> PairTable:
    """Score each pair by p(source | target), its lexical weight, p(target | source) and its lexical weight.

    With `by_links`, a lexical weight follows the pair's commonest alignment. Without, it is Model 1's.
    """
    (sources, targets), firsts = numbered.phrases(bitext), numbered.firsts
    counted = numbered.targets, numbered.sources, numbered.pairs
    counts = np.column_stack([np.bincount(numbers)[numbers[firsts]] for numbers in counted])
    target_links, source_links = _commonest_links(numbered)
    probs = np.empty((len(firsts), 4), np.float32)
    probs[:, 0::2] = counts[:, 2:] / counts[:, :2]
    probs[:, 1] = lexical_probs(lexicon.inverse, sources, targets, source_links if by_links else None)
    probs[:, 3] = lexical_probs(lexicon.direct, targets, sources, target_links if by_links else None)
    return PairTable.of(sources, targets, probs, links=target_links, counts=counts.astype(np.int32))


def _reordering_table(bitext: Bitext, numbered: _NumberedInstances) -> PairTable:
    """msd-bidirectional-fe: monotone, swap and discontinuous to the phrase before, then to the next."""
    probs = np.empty((len(numbered.firsts), 2, 3), np.float32)
    for side, orientations in enumerate(numbered.instances.orientations.T):
        counts = np.bincount(3 * numbered.pairs.astype(np.int64) + orientations, minlength=3 * len(probs))
        smoothed = counts.reshape(-1, 3) + _ORIENTATION_PRIOR
        probs[:, side] = smoothed / smoothed.sum(axis=1, keepdims=True)
    return PairTable.of(*numbered.phrases(bitext), probs.reshape(-1, 6))


def _commonest_links(numbered: _NumberedInstances) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, by target word and by source word. Each direction breaks ties in its own way."""
    links = numbered.instances.links
    firsts, numbers = distinct_rows(np.column_stack([numbered.pairs, links.view(np.int32)]))
    pairs, counts, by_target = numbered.pairs[firsts], np.bincount(numbers), links[firsts]
    by_source = np.zeros_like(by_target)
    for word in range(LONGEST_PHRASE):
        by_source |= _BITS[by_target[:, word]] << word
    lasts = np.cumsum(np.bincount(pairs)) - 1

    def commonest(links: np.ndarray) -> np.ndarray:
        return links[np.lexsort([_RANKS[links].view(">u8")[:, 0], counts, pairs])[lasts]]

    return commonest(by_target), commonest(by_source)

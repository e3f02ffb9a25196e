"""A word model's part in the score of a prefix, with look-ahead (Ortmanns et al., 1996).

A word is scored when it ends. Until then, it counts as the likeliest word that starts with its letters. If
no word does, it counts as an unknown one, which stays possible.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper
from cslm.backoff.trie import Trie
from cslm.text.vocabulary import END, UNKNOWN
from rescoring.recognition.ctc.letters import (
    LINE_END,
    OUTSIDE,
    ROOT,
    SPACE,
    Spellings,
    places_of,
    starts_character,
)
from rescoring.recognition.ctc.ngrams import NGramMemo, continued
from rescoring.recognition.ctc.records import Record, record_type

# A node of the `LetterTree` of the model's words. It is one record, so that a step costs one cache miss.
NODE = record_type(
    first_child=np.uint32,
    children=np.uint8,  # UTF-8 has fewer than 256 letters
    letter=np.uint8,
    word=np.int32,  # that ends here, or `UNKNOWN`
    estimate=np.float32,  # that word's weighted score, where nothing is known of its context
    look_ahead=np.float32,  # the best estimate of the words that start so
)


class Lexicon(NamedTuple):
    nodes: np.ndarray  # of `NODE`
    table: Trie  # empty unless the model is a back-off table
    first_state: int  # of that table
    weight: float
    unknown_bonus: float  # for each unknown word, beside the weighted score of <unk>
    letter_bonus: float  # for each character of one


@helper
def model_bonus(
    lexicon: Lexicon, memo: NGramMemo, prefix: Record, labels: Spellings, label: int, least: float
) -> float:
    """Move the prefix on by a label, and return what its score gains. `LINE_END` stands for </s>.

    Look-ups cost more than all else. So if a word's estimate leaves the gain below `least`, that is -inf.
    """
    bonus = -_look_ahead(lexicon, prefix)
    for place in places_of(labels, label):
        letter, node = labels.letters[place], lexicon.nodes[prefix.lexicon_node]
        if letter != SPACE and letter != LINE_END:
            prefix.lexicon_node = _child_of(lexicon.nodes, node, letter)
            prefix.word_length += starts_character(letter)
        elif prefix.lexicon_node != ROOT or letter == LINE_END:
            word = END if letter == LINE_END else node.word
            if word == UNKNOWN:
                bonus += lexicon.letter_bonus * prefix.word_length
            if word != END and bonus + node.estimate < least:
                return -np.inf
            bonus += _end_word(lexicon, memo, prefix, word)
    return bonus + _look_ahead(lexicon, prefix)


@helper
def _look_ahead(lexicon: Lexicon, prefix: Record) -> float:
    unknown_letters = prefix.word_length if prefix.lexicon_node == OUTSIDE else 0
    return lexicon.nodes[prefix.lexicon_node].look_ahead + lexicon.letter_bonus * unknown_letters


@helper
def _child_of(nodes: np.ndarray, parent: Record, letter: int) -> np.uint32:
    for child in range(parent.first_child, parent.first_child + parent.children):
        if nodes[np.uint32(child)].letter == letter:
            return np.uint32(child)
    return np.uint32(OUTSIDE)


@helper
def _end_word(lexicon: Lexicon, memo: NGramMemo, prefix: Record, word: int) -> float:
    """Count the word in the prefix's features, and return its weighted score."""
    prefix.ngram = continued(memo, lexicon.table, prefix.ngram, word)
    log_prob, is_unknown = memo.ngrams[prefix.ngram].log_prob, word == UNKNOWN
    prefix.model_log_prob += log_prob
    prefix.unknown_words += is_unknown
    prefix.unknown_letters += is_unknown * prefix.word_length
    prefix.lexicon_node, prefix.word_length = ROOT, 0
    return lexicon.weight * log_prob + is_unknown * lexicon.unknown_bonus

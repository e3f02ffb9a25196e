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


@helper
def model_bonus(
    lexicon: Lexicon, memo: NGramMemo, prefix: Record, labels: Spellings, label: int, least: float
) -> float:
    """Move the prefix on by a label, and return what its score gains. `LINE_END` stands for </s>.

    Look-ups cost more than all else. So if a word's estimate leaves the gain below `least`, that is -inf.
    """
    node = prefix.lexicon_node
    bonus = 0.0 - lexicon.nodes[node].look_ahead
    for place in places_of(labels, label):
        letter = labels.letters[place]
        if letter != SPACE and letter != LINE_END:
            node = _child_of(lexicon.nodes, lexicon.nodes[node], letter)
        elif node != ROOT or letter == LINE_END:
            word = END if letter == LINE_END else lexicon.nodes[node].word
            if word != END and bonus + lexicon.nodes[node].estimate < least:
                return -np.inf
            bonus += _word_bonus(lexicon, memo, prefix, word)
            node = np.uint32(ROOT)
    prefix.lexicon_node = node
    return bonus + lexicon.nodes[node].look_ahead


@helper
def _child_of(nodes: np.ndarray, parent: Record, letter: int) -> np.uint32:
    for child in range(parent.first_child, parent.first_child + parent.children):
        if nodes[np.uint32(child)].letter == letter:
            return np.uint32(child)
    return np.uint32(OUTSIDE)


@helper
def _word_bonus(lexicon: Lexicon, memo: NGramMemo, prefix: Record, word: int) -> float:
    prefix.ngram = continued(memo, lexicon.table, prefix.ngram, word)
    log_prob = memo.ngrams[prefix.ngram].log_prob
    prefix.model_log_prob += log_prob
    prefix.unknown_words += word == UNKNOWN
    return lexicon.weight * log_prob + (lexicon.unknown_bonus if word == UNKNOWN else 0.0)

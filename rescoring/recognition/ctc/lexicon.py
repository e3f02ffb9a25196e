"""A word model's part in the score of a prefix, with look-ahead (Ortmanns et al., 1996).

A word is scored when it ends. Until then, it counts as the likeliest word that starts with its letters. If
no word does, it counts as an unknown one, which stays possible.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper
from cslm.backoff.trie import Trie
from cslm.text.vocabulary import END, UNKNOWN
from rescoring.recognition.ctc.hashing import Record
from rescoring.recognition.ctc.letters import (
    LINE_END,
    ROOT,
    SPACE,
    LetterTree,
    Spellings,
    child_of,
    places_of,
)
from rescoring.recognition.ctc.ngrams import NGramMemo, continued


class Lexicon(NamedTuple):
    tree: LetterTree  # of the model's words
    words: np.ndarray  # int32 [nodes]: the word that ends there, or `UNKNOWN`
    look_ahead: np.ndarray  # float64 [nodes]: the weighted score that stands in for the word's
    table: Trie  # empty unless the model is a back-off table
    first_state: int  # of that table
    weight: float
    unknown_bonus: float  # for each unknown word, beside the weighted score of <unk>


@helper
def model_bonus(lexicon: Lexicon, memo: NGramMemo, prefix: Record, labels: Spellings, label: int) -> float:
    """Move the prefix on by a label, and return what its score gains. `LINE_END` stands for </s>."""
    node = np.int64(prefix.lexicon_node)
    bonus = -lexicon.look_ahead[node]
    for place in places_of(labels, label):
        letter = labels.letters[place]
        if letter != SPACE and letter != LINE_END:
            node = child_of(lexicon.tree, node, letter)  # type: ignore[arg-type, assignment]
        elif node != ROOT or letter == LINE_END:
            word = END if letter == LINE_END else lexicon.words[node]
            prefix.ngram, node = continued(memo, lexicon.table, prefix.ngram, word), np.int64(ROOT)
            bonus += lexicon.weight * memo.ngrams[prefix.ngram].log_prob
            bonus += lexicon.unknown_bonus if word == UNKNOWN else 0.0
    prefix.lexicon_node = node
    return bonus + lexicon.look_ahead[node]

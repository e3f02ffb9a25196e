"""Parts of a text as texts of their own, and a text's sentences as strings."""

import numpy as np

from cslm.arrays.ragged import joined, ranges
from cslm.arrays.spans import distinct_spans, offsets_of
from cslm.arrays.strings import Strings
from cslm.text.sentences import Text


def spans_of(text: Text, starts: np.ndarray, lengths: np.ndarray) -> Text:
    """A text whose sentence i is the `lengths[i]` tokens of `text` from `starts[i]` on."""
    return Text(text.vocabulary, text.tokens[ranges(starts, lengths)], offsets_of(lengths))


def sentences_of(text: Text, rows: np.ndarray) -> Text:
    """The sentences with the numbers in `rows`, without their sources."""
    starts = text.offsets[rows]
    return spans_of(text, starts, text.offsets[rows + 1] - starts)


def distinct_sentences(text: Text) -> tuple[Text, np.ndarray]:
    """Each sentence once, in order of appearance, and where each original is among them."""
    firsts, numbers = distinct_spans(text.tokens, text.offsets[:-1], text.offsets[1:])
    return sentences_of(text, firsts), numbers


def as_strings(text: Text) -> Strings:
    """Each sentence's words, with a space between each two."""
    words = Strings.of(f"{word} " for word in text.vocabulary.words)
    lines = joined(words.take(text.tokens), text.offsets)
    return Strings(lines.data, lines.starts, lines.ends - (text.lengths > 0))

"""Rows of different lengths in one flat array."""

import numpy as np

from cslm.spans import offsets_of
from cslm.text import Text


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`lengths[i]` numbers from `starts[i]` on, for each i in turn."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def row_numbers(offsets: np.ndarray) -> np.ndarray:
    """The row that each item is in."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def sentences_of(text: Text, rows: np.ndarray) -> Text:
    lengths = text.lengths[rows]
    return Text(text.vocabulary, text.tokens[ranges(text.offsets[rows], lengths)], offsets_of(lengths))

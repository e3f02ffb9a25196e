"""A tuple as one word, which any language model can take: `il|treno||the|train`. No word holds a bar."""

from cslm.arrays.ragged import side_by_side
from cslm.arrays.strings import Strings
from cslm.text.selections import as_strings
from cslm.text.sentences import Text
from rescoring.nbest.lists import TUPLE_MIDDLE

_SPACE, _BAR = b" |"


def tuple_words(sources: Text, targets: Text) -> Text:
    """For each source and target phrase, a sentence of one tuple, or of none where the source is empty."""
    middles = Strings.of(["", TUPLE_MIDDLE]).take((sources.lengths > 0).astype(int))
    words = side_by_side(as_strings(sources), middles, as_strings(targets))
    words.data[words.data == _SPACE] = _BAR
    return Text.of(words)

"""A system's input, in its own words: text, or the networks of whatever a recogniser wrote."""

from functools import cache

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from rescoring.speech.arrays import ConfusionArrays
from rescoring.speech.reading import Hearing
from rescoring.translation.limits import LONGEST_INPUT
from rescoring.translation.tokens import Tokenizer


def read_source(path: FilePath, tokenizer: Tokenizer, hearing: Hearing) -> ConfusionArrays:
    heard = hearing.read(path)
    if isinstance(heard, Strings):
        source, unit = ConfusionArrays.of_text(tokenizer.text(heard)), "words"
    else:
        split = cache(tokenizer.split_word)
        source, unit = (
            ConfusionArrays.of([hearing.network(each).respelled(split) for each in heard]),
            "columns",
        )
    if not len(source):
        raise InputError(f"{path}: the file is empty; check the step that wrote it")
    for row in np.flatnonzero(source.lengths > LONGEST_INPUT)[:1]:
        place = f"{path}:{row + 1}" if source.is_text else f"{path}: utterance {row}"
        raise InputError(
            f"{place}: has {source.lengths[row]} {unit}, and the most is {LONGEST_INPUT}; "
            + ("give one sentence a line" if source.is_text else "cut it, or prune it more")
        )
    return source

"""A system's input, in its own words: text, or the networks of whatever a recogniser wrote."""

from functools import cache

import numpy as np

from cslm.errors import InputError
from cslm.files import FilePath
from cslm.strings import Strings
from rescoring.speech.arrays import NetworkArrays
from rescoring.speech.reading import Hearing
from rescoring.translation.limits import LONGEST_INPUT
from rescoring.translation.tokens import Tokenizer


def read_source(path: FilePath, tokenizer: Tokenizer, hearing: Hearing) -> NetworkArrays:
    heard = hearing.read(path)
    if isinstance(heard, Strings):
        source, unit = NetworkArrays.of_text(tokenizer.text(heard)), "words"
    else:
        split = cache(tokenizer.split_word)
        source, unit = NetworkArrays.of([hearing.network(each).respelled(split) for each in heard]), "columns"
    if not len(source):
        raise InputError(f"{path}: the file is empty; check the step that wrote it")
    for row in np.flatnonzero(source.lengths > LONGEST_INPUT)[:1]:
        place = f"{path}:{row + 1}" if source.is_text else f"{path}: utterance {row}"
        raise InputError(
            f"{place}: has {source.lengths[row]} {unit}, and the most is {LONGEST_INPUT}; "
            + ("give one sentence a line" if source.is_text else "cut it, or prune it more")
        )
    return source

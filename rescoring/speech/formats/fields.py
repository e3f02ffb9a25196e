"""The fields that the formats share: words, numbers and columns."""

import math
from pathlib import Path

from cslm.disk.files import COMPRESSIONS
from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.speech.confusion_networks import Column
from rescoring.speech.lattices import EMPTY_WORD

LEAST_LOG = -100.0  # for a probability of 0, as in Moses

_SILENCES = {
    "*EPS*",
    "*DELETE*",
    "<eps>",
    "<sil>",
    "<SIL>",
    "!SIL",
    "-pau-",
    "<s>",
    "</s>",
    "!NULL",
    "!ENTER",
    "!EXIT",
    "!SENT_START",
    "!SENT_END",
}
_LARGEST = 1e15
_ROUNDING = 1.01


def word_of(word: str) -> str:
    """The word that a field stands for. A silence is the empty word, and white space becomes _."""
    return EMPTY_WORD if word in _SILENCES else b"_".join(word.encode(errors="replace").split()).decode()


def name_of_file(stream: Stream) -> str:
    """A name for the file's only utterance. A pipe's name says nothing, so that gives 0."""
    path = Path(stream.path)
    if not stream.is_file:
        return "0"
    bare = Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path
    return word_of(bare.stem if bare.suffix[1:].isalpha() else bare.name)


def number(text: str | bytes, place: str) -> float:
    """The field as a finite number. `place` starts the message if it is none."""
    try:
        if abs(value := float(text)) < _LARGEST:
            return value
    except ValueError:
        pass
    shown = text if isinstance(text, str) else text.decode()
    raise InputError(f"{place}: {shown[:40]!r} is not a finite number; check the step that wrote it")


def log_of(prob: float, place: str) -> float:
    """The natural logarithm of a probability, which for 0 is LEAST_LOG."""
    if prob < 0:
        raise InputError(f"{place}: {prob} is no probability; say that the scores are logs")
    return math.log(prob) if prob else LEAST_LOG


def column_of(fields: list[bytes], place: str, total: float = 1.0) -> Column:
    """A column from the fields of a line, in which each word is followed by its share of `total`."""
    if len(fields) % 2 or not fields:
        raise InputError(
            f"{place}: is no column; write each word with one probability, as 'red 0.7 *EPS* 0.3'"
        )
    column: Column = {}
    for spelling, value in zip(fields[::2], fields[1::2], strict=True):
        word, prob = word_of(spelling.decode()), number(value, place) / total
        if not 0 <= prob <= _ROUNDING:
            raise InputError(
                f"{place}: {value.decode()} is no probability; give posteriors from 0 to 1, not logs"
            )
        column[word] = min(column.get(word, 0.0) + max(prob, math.exp(LEAST_LOG)), 1.0)
    return column

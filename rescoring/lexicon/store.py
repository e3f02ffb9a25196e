"""A lexicon as one safetensors file.

`source_words` and `target_words` are the vocabularies, in UTF-8 with one word a line. Word 1, <s>, stands for
the empty word. `direct.offsets`, `direct.givens` and `direct.probs` are the fields of the `TranslationTable`
of t(target | source), and `inverse.*` those of the other direction.
"""

from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from cslm.errors import InputError
from cslm.text.vocabulary import Vocabulary
from rescoring.lexicon.table import Lexicon, TranslationTable

_TYPES = (np.int64, np.int32, np.float32)


def write_lexicon(lexicon: Lexicon, path: Path) -> None:
    """Save the lexicon's two vocabularies and two tables at `path`, as one safetensors file."""
    arrays = {"source_words": _packed(lexicon.source_words), "target_words": _packed(lexicon.target_words)}
    for name, table in (("direct", lexicon.direct), ("inverse", lexicon.inverse)):
        arrays |= {f"{name}.{field}": array for field, array in table._asdict().items()}
    path.write_bytes(safetensors.numpy.save(arrays))


def read_lexicon(path: Path) -> Lexicon:
    """The lexicon that `write_lexicon` left at `path`. A damaged file is refused."""
    try:
        arrays = safetensors.numpy.load_file(path)
        source, target = _unpacked(arrays["source_words"]), _unpacked(arrays["target_words"])
        direct, inverse = _table(arrays, "direct", target, source), _table(arrays, "inverse", source, target)
    except (OSError, LookupError, TypeError, ValueError, SafetensorError):
        raise InputError(f"{path}: the Model 1 tables are missing or damaged; copy them again") from None
    return Lexicon(source, target, direct, inverse)


def _packed(vocabulary: Vocabulary) -> np.ndarray:
    return np.frombuffer("\n".join(vocabulary.words).encode(), np.uint8)


def _unpacked(data: np.ndarray) -> Vocabulary:
    return Vocabulary(data.tobytes().decode().split("\n"))


def _table(
    arrays: dict[str, np.ndarray], name: str, words: Vocabulary, given: Vocabulary
) -> TranslationTable:
    """The table `name`, of t(`words` | `given`). Kernels check no bounds, so they are checked here."""
    offsets, givens, probs = table = TranslationTable(
        *(arrays[f"{name}.{field}"] for field in TranslationTable._fields)
    )
    is_sound = (
        tuple(array.dtype for array in table) == _TYPES
        and offsets.shape == (len(words) + 1,)
        and givens.shape == probs.shape == (offsets[-1],)
        and offsets[0] == 0
        and (offsets[:-1] <= offsets[1:]).all()
        and ((givens >= 0) & (givens < len(given))).all()
        and np.isin(np.flatnonzero(givens[1:] <= givens[:-1]) + 1, offsets).all()
        and ((probs >= 0) & (probs <= 1)).all()
    )
    if not is_sound:
        raise ValueError(f"{name} is not a translation table")
    return table

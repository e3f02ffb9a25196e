"""Reads the back-off tables of model folders of version 1, which are loaded whole and not mapped."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from cslm.backoff.building import Level
from cslm.backoff.table_file import damaged
from cslm.text.vocabulary import START

_TYPES = {
    "counts": np.int64,
    "contexts": np.int32,
    "words": np.int32,
    "log_probs": np.float32,
    "backoffs": np.float32,
}


def version_1_levels(path: Path, words: int) -> list[Level]:
    """The n-grams in a table's safetensors file of version 1, whose 1-grams must be so many `words`.

    It has each field of `Level` with the orders end to end, and `counts`, their lengths.
    """
    import safetensors.numpy

    arrays = safetensors.numpy.load_file(path)
    if _has_layout(arrays):
        columns = (np.split(arrays[name], np.cumsum(arrays["counts"])[:-1]) for name in Level._fields)
        levels = [Level(*level) for level in zip(*columns, strict=True)]
        if _are_sound(levels, words):
            return levels
    raise damaged(path)


def _has_layout(arrays: Mapping[str, np.ndarray]) -> bool:
    for name, dtype in _TYPES.items():
        if name not in arrays or arrays[name].dtype != dtype or arrays[name].ndim != 1:
            return False
    counts = arrays["counts"].tolist()
    return min(counts, default=-1) >= 0 and all(len(arrays[name]) == sum(counts) for name in Level._fields)


def _are_sound(levels: Sequence[Level], vocabulary_size: int) -> bool:
    context_count = 1
    for contexts, words, log_probs, backoffs in levels:
        if not (
            np.all((contexts >= 0) & (contexts < context_count) & (words >= 0) & (words < vocabulary_size))
            and np.all(np.diff(contexts.astype(np.int64) * vocabulary_size + words) > 0)
            and np.all((np.isfinite(log_probs) | (words == START)) & np.isfinite(backoffs))
        ):
            return False
        context_count = len(words)
    return len(levels[0].words) == vocabulary_size

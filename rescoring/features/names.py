"""What users call the features, and what their columns are called in a list."""

from collections.abc import Iterator, Sequence
from itertools import count

from cslm.errors import InputError
from rescoring.nbest.lists import NBest

LABELS = {
    "model1": "IBMDirect",
    "inverse_model1": "IBMInverse",
    "ngram_frequency": "NgramFrequency",
    "rank": "Rank",
    "duplicates": "Duplicates",
    "ngram_posterior": "NgramPosterior",
    "length_posterior": "LengthPosterior",
    "word_count": "WordCount",
}
NEED_LEXICON = ("model1", "inverse_model1")

_GROUPS = {
    "fbk": [name for name in LABELS if name != "word_count"],
    "monolingual": [name for name in LABELS if name not in NEED_LEXICON],
}


def feature_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    """With groups spelled out, each once, and always in the same order."""
    chosen: set[str] = set()
    for name in map(str, names if isinstance(names, list | tuple) else [] if names is None else [names]):
        if name not in LABELS and name not in _GROUPS:
            raise InputError(f"features: no feature '{name}'; choose from {', '.join([*_GROUPS, *LABELS])}")
        chosen.update(_GROUPS.get(name, [name]))
    return tuple(name for name in LABELS if name in chosen)


def unused_labels(stem: str, nbest: NBest) -> Iterator[str]:
    return (label for number in count() if (label := f"{stem}{number}") not in nbest.names)

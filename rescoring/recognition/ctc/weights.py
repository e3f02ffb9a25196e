"""The weights of the search: the default ones, or those that `tune` or `run` found for its lists."""

import math
import os
import re
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.hotwords.odds import BONUS
from rescoring.recognition.features import (
    ACOUSTIC,
    CHARACTER_PENALTY,
    HOT_WORDS,
    LANGUAGE_MODEL,
    UNKNOWN_LETTERS,
    UNKNOWN_WORDS,
    WORD_PENALTY,
)

# Chosen with wav2vec2 and back-off models, on speakers with odd numbers in LibriSpeech test_clean.
_MODEL_WEIGHT, _UNKNOWN_WEIGHT = 0.35, 0.5
# Two weights go by the size of the vocabulary. The more words a model knows, the likelier it is that an
# unknown one is misspelt. A penalty on each word then keeps a real one from being cut into known ones.
_SIZES, _LETTER_WEIGHTS, _WORD_WEIGHTS = (15_000, 120_000), (-0.3, -1.0), (0.0, 1.2)
_HOT_LETTERS = 3
_CHARACTER_WEIGHT = -1.0  # not measured: it gives back about half of what a model takes for a character

# The search has one model. It stands in for all that a run added, since the length was tuned against them.
_STANDS_IN_FOR = {
    LANGUAGE_MODEL: re.compile(r"(LM|CSLM|LODR)\d+"),
    UNKNOWN_WORDS: re.compile(r"(LM|LODR)?OOV\d+|OOVReplacedLM0"),
    HOT_WORDS: re.compile(r"(Search)?HotWords0"),
}
_FEATURES = (
    ACOUSTIC,
    LANGUAGE_MODEL,
    UNKNOWN_WORDS,
    UNKNOWN_LETTERS,
    WORD_PENALTY,
    CHARACTER_PENALTY,
    HOT_WORDS,
)
_LARGEST = 1e6  # beside the acoustic score's
_ROUNDING = 1e-4  # tuning leaves a weight of 0 only to within this
# Reranking may gain from a negative weight, among texts that a sound search found. The search itself cannot.
_IF_NEGATIVE = {LANGUAGE_MODEL: "seek unlikely words", HOT_WORDS: "avoid the hot words"}


def default_weights(has_model: bool, is_unspaced: bool = False, known_words: int = 1) -> dict[str, float]:
    """The arguments are those of `search_weights`."""

    def by_size(weights: tuple[float, float]) -> float:
        return round(float(np.interp(np.log(known_words), np.log(_SIZES), weights)), 2)

    weights = {ACOUSTIC: 1.0}
    if has_model:
        weights |= {
            LANGUAGE_MODEL: _MODEL_WEIGHT,
            UNKNOWN_WORDS: _UNKNOWN_WEIGHT,
            UNKNOWN_LETTERS: by_size(_LETTER_WEIGHTS),
        }
    weights[WORD_PENALTY] = by_size(_WORD_WEIGHTS) if has_model else 0.0
    if is_unspaced:
        weights[CHARACTER_PENALTY] = _CHARACTER_WEIGHT if has_model else 0.0
    # Many hot words are unknown to a model, so each makes up for the penalty on some of its letters.
    return weights | {HOT_WORDS: BONUS - _HOT_LETTERS * weights.get(UNKNOWN_LETTERS, 0.0)}


def search_weights(
    given: Any, has_model: bool, is_unspaced: bool = False, known_words: int = 1
) -> dict[str, float]:
    """A weight for each feature, scaled so that the acoustic score has 1.

    Args:
        given: None, a mapping, a weights file, or a run's folder. A feature that it lacks keeps its default.
        has_model: Whether a language model joins the search.
        is_unspaced: Whether the script has no spaces, so that a text's length is counted in characters.
        known_words: The size of the model's vocabulary.
    """
    defaults = default_weights(has_model, is_unspaced, known_words)
    if given is None:
        return defaults
    is_stored = isinstance(given, str | os.PathLike)
    origin = str(given) if is_stored else "weights"
    named = (
        _stored(Path(given), has_model, known_words) if is_stored else {ACOUSTIC: 1.0} | _in_mapping(given)
    )
    weights = _scaled(_by_own_feature(named, origin), origin)
    if not has_model and weights.get(LANGUAGE_MODEL):
        raise InputError(f"{origin}: has a weight for a language model, and there is none; give it as model=")
    # Tuning leaves 0 if no list had a hot word, and a few of them can leave less by chance.
    if is_stored and weights.get(HOT_WORDS, 0.0) <= 0 and weights.pop(HOT_WORDS, 0.0) < -_ROUNDING:
        announce(f"{origin}: tuning found no gain from hot words, so any have the default weight")
    for name, harm in _IF_NEGATIVE.items():
        if weights.get(name, 0.0) < -_ROUNDING:
            remedy = "tune on more sentences, or leave weights= out" if is_stored else "give 0 or more"
            raise InputError(
                f"{origin}: {name} has the weight {weights[name]:.3g}, with which a search would {harm}; "
                + remedy
            )
    if is_stored and LANGUAGE_MODEL in weights:  # rescoring counts no letters, so its weights assume none
        weights.setdefault(UNKNOWN_LETTERS, 0.0)
    elif is_stored and has_model:
        announce(f"{origin}: was tuned without a language model, so model= has the default weight")
        weights.pop(CHARACTER_PENALTY, None)
    return defaults | {name: weights[name] for name in weights if name in (*defaults, CHARACTER_PENALTY)}


def _stored(path: Path, has_model: bool, known_words: int) -> dict[str, float]:
    # Most decoders are given no file, and need not import all that reads one.
    from rescoring.reranking.run_folder import CONTROL_WEIGHTS, RUN_MANIFEST, WEIGHTS
    from rescoring.tuning.weight_files import read_weights

    if path.is_dir():
        RUN_MANIFEST.parsed(path)
        path /= WEIGHTS if has_model else CONTROL_WEIGHTS  # the control was tuned without the run's models
    stored = read_weights(path)
    weights = {name: sum(values) for name, values in stored.dense.items()}
    if ACOUSTIC not in weights:
        raise InputError(
            f"{path}: has no weight for {ACOUSTIC}, so it is for another decoder's lists; "
            "tune on lists that `cslm recognize` wrote"
        )
    if stored.total:
        announce(f"{path}: weighs the first pass's total, which is taken to have had the default weights")
        first_pass = default_weights(LANGUAGE_MODEL in weights, CHARACTER_PENALTY in weights, known_words)
        return {name: weight + stored.total * first_pass.get(name, 0.0) for name, weight in weights.items()}
    return weights


def _in_mapping(given: Any) -> dict[str, float]:
    """The result of `tune` has a tuple for each feature, and may have features that rescoring added."""
    if not isinstance(given, Mapping):
        raise InputError(f"weights: takes a path, or a mapping such as {{{LANGUAGE_MODEL!r}: 0.5}}")
    weights = {}
    for name, value in given.items():
        if ACOUSTIC not in given and not _own_feature(str(name)):
            raise InputError(f"weights: there is no feature {name!r}; choose from {', '.join(_FEATURES)}")
        values = np.ravel(value).tolist()
        if len(values) != 1 or not isinstance(values[0], Real) or not math.isfinite(values[0]):
            raise InputError(f"weights: {name} has {value!r:.40}; give a finite number")
        weights[str(name)] = float(values[0])
    return weights


def _own_feature(name: str) -> str | None:
    """The feature of the search that takes the weight of this one."""
    standing_in = (own for own, pattern in _STANDS_IN_FOR.items() if pattern.fullmatch(name))
    return name if name in _FEATURES else next(standing_in, None)


def _by_own_feature(named: dict[str, float], origin: str) -> dict[str, float]:
    weights: dict[str, float] = {}
    for name, weight in named.items():
        if own := _own_feature(name):
            weights[own] = weights.get(own, 0.0) + weight
    if added := [name for name, weight in named.items() if weight and _own_feature(name) not in (name, None)]:
        targets = ", ".join(f"{name} to {_own_feature(name)}" for name in added)
        announce(f"{origin}: the search's own features stand in for rescoring's, so it adds {targets}")
    if unused := [name for name, weight in named.items() if weight and not _own_feature(name)]:
        announce(f"{origin}: the search has no {', '.join(unused)}; `cslm rerank run=` applies those")
    return weights


def _scaled(weights: dict[str, float], origin: str) -> dict[str, float]:
    """Tuned weights have no fixed scale, and the beam is measured in nats of the acoustic score."""
    acoustic = weights[ACOUSTIC]
    if _LARGEST * acoustic <= max(map(abs, weights.values())):
        raise InputError(
            f"{origin}: {ACOUSTIC} has the weight {acoustic:.3g}, with which a search would not follow the "
            "audio; tune on more sentences, or leave weights= out"
        )
    return {name: weight / acoustic + 0.0 for name, weight in weights.items()}

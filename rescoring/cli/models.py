"""Opens the models that a command names."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rescoring.cli.config import ModelKeys, UnitKeys

if TYPE_CHECKING:
    from cslm.interfaces import SentenceScorer
    from cslm.mixture.model import LanguageModel
    from cslm.text.sentences import Text


def load_models(paths: Iterable[Path], config: ModelKeys) -> "list[SentenceScorer]":
    from cslm.scorers.loading import load

    return [load(path, **_options(config)) for path in paths]


def load_word_model(path: Path, config: ModelKeys) -> "LanguageModel":
    from cslm.scorers import loading

    return loading.load_word_model(path, **_options(config))


def prepared(
    text: "Text", paths: Iterable[Path], config: ModelKeys, keys: UnitKeys
) -> "Iterator[tuple[Path, SentenceScorer, Text]]":
    """Each model, and the text in its own words."""
    from cslm.text.matching import Matching

    for path in paths:
        (model,) = load_models([path], config)
        own = Matching.of_keys(keys.units() | model.units).read(text, model.known_words, str(path))
        yield path, model.without_units, own


def _options(config: ModelKeys) -> dict[str, Any]:
    keys = ("threads", "memory", "precision", "fused", "unknown_mass")
    return {"device": config.device[0], **{key: getattr(config, key) for key in keys}}

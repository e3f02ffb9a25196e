"""Reading a list's source sentences, and a bitext for Model 1 to learn from."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.features.earlier import Earlier, earlier_sentences
from rescoring.features.scoring import FeatureSettings
from rescoring.lexicon import Bitext, Lexicon, train_model1
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_windows

_log = logging.getLogger(__name__)


def check_source_keys(
    scoring: FeatureSettings, is_source_aware: bool, lists: Mapping[str, object], bitext: Mapping[str, object]
) -> None:
    """Refuse a missing source or bitext that the features need, and name one that nothing needs.

    Args:
        scoring: The chosen features.
        is_source_aware: Whether any model reads the source.
        lists: The values of the keys that name the lists' sources, by key.
        bitext: The same for the keys that name Model 1's bitext.
    """
    keys = {**lists, **bitext}
    needed = keys if scoring.needs_lexicon else lists if is_source_aware else {}
    if missing := [f"{key}=" for key, value in needed.items() if not value]:
        subject = "the Model 1 features need" if scoring.needs_lexicon else "a source-aware model needs"
        raise InputError(
            f"{subject} {' and '.join(missing)}; "
            "a source file has one tokenised sentence a line, as references do"
        )
    if idle := [f"{key}=" for key, value in keys.items() if value and key not in needed]:
        announce(f"ignoring {' '.join(idle)}: only source-aware models and Model 1's features need that")


def sentence_ids(
    nbest: FilePath, reading: ReadingSettings, window_bytes: int, needed_by: str = "source="
) -> list[str]:
    """The ids of a whole list, read in a pass of its own: joining a file to them needs all at once."""
    return [each for window in _first_reading(nbest, reading, window_bytes, needed_by) for each in window.ids]


def earlier_in_file(
    nbest: FilePath, reading: ReadingSettings, window_bytes: int, count: int
) -> Earlier | None:
    """The `count` earlier sentences of each list, if any are wanted, read in a pass of its own."""
    if not count:
        return None
    return earlier_sentences(_first_reading(nbest, reading, window_bytes, "context="), count, nbest)


def _first_reading(
    nbest: FilePath, reading: ReadingSettings, window_bytes: int, needed_by: str
) -> Iterator[NBest]:
    if Path(nbest).exists() and not (Path(nbest).is_file() or Path(nbest).is_dir()):
        fault = f"with {needed_by} this is read twice, so it cannot be a pipe; save it as a file"
        raise InputError(f"{nbest}: {fault}")
    return read_windows(nbest, window_bytes, reading)


def trained_lexicon(bitext: Bitext, scoring: FeatureSettings) -> Lexicon:
    """Model 1's tables for `bitext`, with its target side in the units of `scoring`."""
    bitext = replace(bitext, target=scoring.units.applied(bitext.target))  # as the hypotheses will be
    _log.info("training Model 1 on %d sentence pairs", len(bitext))
    return train_model1(bitext)

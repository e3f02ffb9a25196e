"""Reading what Model 1's features need: a list's source sentences, and a bitext to learn from."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cslm.errors import InputError
from cslm.files import FilePath, Files
from rescoring.features.names import NEED_SOURCE
from rescoring.features.scoring import Scoring
from rescoring.lexicon import Bitext, Lexicon, train_model1
from rescoring.metrics import read_references
from rescoring.nbest.moses import read_windows

_WINDOW_BYTES = 1 << 22

_log = logging.getLogger(__name__)


def check_source_keys(scoring: Scoring, keys: Mapping[str, object]) -> None:
    """`keys` has the value of each key that Model 1 needs in the command at hand."""
    if not scoring.needs_source:
        if given := [f"{key}=" for key, value in keys.items() if value]:
            _log.warning(
                "ignoring %s: only the features %s need that", " ".join(given), " and ".join(NEED_SOURCE)
            )
    elif missing := [f"{key}=" for key, value in keys.items() if not value]:
        raise InputError(
            f"the Model 1 features need {' and '.join(missing)}; "
            "a source file has one tokenised sentence a line, as references do"
        )


def read_sources(path: FilePath, ids: Sequence[str]) -> dict[str, str]:
    """By sentence id, matched as references are."""
    return dict(zip(ids, read_references(path, ids).texts, strict=True))


def sentence_ids(nbest: FilePath) -> list[str]:
    """In a pass of its own: which line belongs to a sentence depends on all the ids, not on one window's."""
    if Path(nbest).exists() and not (Path(nbest).is_file() or Path(nbest).is_dir()):
        raise InputError(
            f"{nbest}: with source= this is read twice, so it cannot be a pipe; save it as a file"
        )
    return [sentence for window in read_windows(nbest, _WINDOW_BYTES) for sentence in window.ids]


def trained_lexicon(source: Files, target: Files, scoring: Scoring) -> Lexicon:
    bitext = Bitext.read(source, target)
    if scoring.lowercase:  # as the hypotheses will be
        bitext = replace(bitext, target=bitext.target.respelled(str.lower))
    _log.info("training Model 1 on %d sentence pairs", len(bitext))
    return train_model1(bitext)

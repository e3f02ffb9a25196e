"""The table of what `model=` may name. It imports nothing heavy, since the command line asks it first.

A new kind of scorer is one entry here, and a function that opens it.
"""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from cslm.disk.files import FilePath
from cslm.disk.pretrained_files import is_hub_name, is_pretrained

ENTRY_POINT_GROUP = "cslm.scorers"

_PLUGIN_NAME = re.compile(r"[\w.-]+(:.*)?", re.DOTALL)


class ScorerKind(NamedTuple):
    """How one kind of scorer is recognised and opened.

    Attributes:
        recognises: Whether a name, as `model=` gives it, is of this kind.
        opener: `MODULE:FUNCTION`, imported on first use. It takes the name and the `LoadOptions`, and
            returns a function of strings, an object whose `score` method is one, or a `SentenceScorer`.
        needs_file: Whether the name is a path. A name that exists as a path is never of another kind.
        predicts_words: Whether it is a `LanguageModel`, as decoders and mixtures need.
        links_all_files: Whether a run that links to such a folder checks every file in it. If not,
            `cslm.disk.links` must know which of its files decide the scores.
    """

    recognises: Callable[[str], bool]
    opener: str
    needs_file: bool = True
    predicts_words: bool = False
    links_all_files: bool = True


def _is_plugin_name(name: str) -> bool:
    """`NAME:ARGUMENT` is taken for a plug-in even if none is installed, so that the refusal says so."""
    if not _PLUGIN_NAME.fullmatch(name):
        return False
    from importlib.metadata import entry_points

    return ":" in name or bool(entry_points(group=ENTRY_POINT_GROUP, name=name))


PLUGIN = ScorerKind(_is_plugin_name, "cslm.scorers.plugins:open_plugin", needs_file=False)
BACKOFF_FILE = ScorerKind(os.path.isfile, "cslm.scorers.loading:open_backoff", predicts_words=True)

# The first kind that recognises a name opens it.
KINDS = (
    ScorerKind(is_hub_name, "cslm.pretrained.kinds:open_pretrained", needs_file=False),
    ScorerKind(is_pretrained, "cslm.pretrained.kinds:open_pretrained", links_all_files=False),
    ScorerKind(os.path.isdir, "cslm.scorers.loading:open_folder", predicts_words=True, links_all_files=False),
    BACKOFF_FILE,
    PLUGIN,
)


def kind_of(name: FilePath) -> ScorerKind:
    """A name that no kind recognises may be a pipe. If it is not, reading it says what is wrong."""
    exists = os.path.exists(name)  # noqa: PTH110 - Path.exists raises for a long argument
    kinds = (kind for kind in KINDS if kind.needs_file == exists and kind.recognises(os.fspath(name)))
    return next(kinds, BACKOFF_FILE)


def installed_kind_of(name: str) -> ScorerKind:
    """The kind of a name in a stored run, which a file of the same name must not take over."""
    return next((kind for kind in KINDS if not kind.needs_file and kind.recognises(name)), PLUGIN)


def needs_no_file(name: FilePath) -> bool:
    """Whether the name stands for a scorer without being a path, as `hf:NAME` and a plug-in's name do."""
    return not kind_of(name).needs_file

"""A network's training state on disk, while its ensemble is unfinished.

Lightning's own checkpoints would start the interrupted epoch's data again, and so end with another model.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch

from cslm.disk.files import FilePath
from cslm.disk.outputs import output_file
from cslm.disk.work_dir import WorkDir
from cslm.errors import InputError

CHECKPOINT_VERSION = 1
TrainingState = dict[str, Any]

_log = logging.getLogger(__name__)


class Diverged(InputError):
    """Training diverged. Its checkpoints are worthless, since resuming would only diverge again."""


class Checkpoints(NamedTuple):
    """The two files that one network may have in the work folder."""

    unfinished: Path  # all that is needed to resume
    finished: Path  # the best weights, and the training curve

    @classmethod
    def of(cls, folder: Path, name: str) -> Self:
        """The files in `folder` of the network called `name`."""
        return cls(folder / f"{name}.checkpoint", folder / f"{name}.trained")


def has_checkpoints(work: WorkDir, names: Sequence[str]) -> bool:
    """Whether any of the named networks has a file in the work folder."""
    return any(path.exists() for name in names for path in Checkpoints.of(work.folder, name))


@contextmanager
def training_work_dir(out: FilePath, inputs: list[Any], names: Sequence[str]) -> Iterator[WorkDir]:
    """The folder for the checkpoints of the named networks, beside `out`. The same `inputs` find it again."""
    with WorkDir(out, [CHECKPOINT_VERSION, *inputs]) as work:
        try:
            yield work
        except Diverged:
            work.discard()
            raise
        except (KeyboardInterrupt, SystemExit):
            if has_checkpoints(work, names):
                _log.info("training is saved in %s; the same command resumes it", work.folder)
            raise


def save_state(state: TrainingState, path: Path) -> None:
    """Write `state` to `path`. If that fails, any earlier file there stays whole."""
    with output_file(path) as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:  # torch reports a full disk as a fault of its own
            raise (error.__context__ or error) from None


def load_state(path: Path) -> TrainingState:
    """The state that `save_state` wrote to `path`, with its tensors on the CPU."""
    try:
        return torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # torch has no one type for a bad file
        raise InputError(f"{path}: cannot be read; delete it, and that network is trained again") from error

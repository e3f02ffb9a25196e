"""A member's state on disk while its ensemble is unfinished.

Lightning's own checkpoints would start the interrupted epoch's data again, and so end with another model.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cslm.disk.outputs import output_file
from cslm.errors import InputError

VERSION = 1
State = dict[str, Any]


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    member: str

    @property
    def unfinished(self) -> Path:
        return self.folder / f"{self.member}.checkpoint"

    @property
    def finished(self) -> Path:
        return self.folder / f"{self.member}.trained"

    @property
    def paths(self) -> tuple[Path, Path]:
        return self.unfinished, self.finished


def save(state: State, path: Path) -> None:
    with output_file(path) as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:  # torch reports a full disk as a fault of its own
            raise (error.__context__ or error) from None


def load(path: Path) -> State:
    try:
        return torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # torch has no one type for a bad file
        raise InputError(f"{path}: cannot be read; delete it, and that network is trained again") from error

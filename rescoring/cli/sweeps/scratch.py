"""The folder through which jobs and the command that launched them talk, whatever machines they are on."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from cslm.errors import InputError
from cslm.runtime.figures import Figures

_DRAFT, _OUTCOME = "outcome.partial", "outcome.json"


@dataclass
class JobOutcome:
    """How a job ended: with figures, or with the one line of its failure."""

    figures: Figures | None = None
    seconds: float = 0.0
    objective: float | None = None  # on dev, if the job has a finite one
    failure: str | None = None
    died: bool = False  # it was no mistake of the user's, so the logs are worth keeping


class JobFiles:
    """One job's folder. Its outcome is first drafted, and then published for the launching command."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stdout, self.log, self.traceback = folder / "stdout", folder / "stderr", folder / "traceback"
        self._log_read = 0

    @property
    def place_of_logs(self) -> Path:
        """A job that never began has only the launcher's logs, which are a level up."""
        return self.folder if any(self.folder.iterdir()) else self.folder.parent

    def new_log_lines(self) -> list[str]:
        """The whole lines that the job has logged since the last call."""
        if not self.log.exists():
            return []
        with self.log.open("rb") as log:
            log.seek(self._log_read)
            lines, newline, _ = log.read().rpartition(b"\n")
        self._log_read += len(lines + newline)
        return lines.decode(errors="replace").splitlines()

    def draft(self, outcome: JobOutcome) -> None:
        (self.folder / _DRAFT).write_text(json.dumps(asdict(outcome)))

    def has_draft(self) -> bool:
        return (self.folder / _DRAFT).exists()

    def publish(self) -> None:
        (self.folder / _DRAFT).replace(self.folder / _OUTCOME)

    def outcome(self) -> JobOutcome | None:
        """The published outcome, if there is one yet."""
        # Listing the folder, unlike asking for the file, is not answered from NFS's cache of absent names.
        if self.folder / _OUTCOME not in self.folder.iterdir():
            return None
        return JobOutcome(**json.loads((self.folder / _OUTCOME).read_text()))

    def forget_outcome(self) -> None:
        (self.folder / _OUTCOME).unlink(missing_ok=True)


@dataclass
class Scratch:
    """The folder of one sweep, with a numbered folder for each job."""

    folder: Path
    jobs: int = 0

    @classmethod
    def create(cls, places: Sequence[Path], prefix: str) -> Self:
        """A new folder, in the first of `places` that can hold one."""
        for place in places:
            try:
                place.mkdir(parents=True, exist_ok=True)
                return cls(Path(tempfile.mkdtemp(prefix=prefix, dir=place)).absolute())
            except OSError as error:
                reason = error.strerror
        raise InputError(
            f"{places[0]}: the jobs' logs cannot be written here ({reason}); "
            "name a folder that all the jobs can reach with hydra.sweep.dir="
        )

    def add_job(self) -> int:
        """Make one more job's folder, and give its number."""
        self.job(self.jobs).folder.mkdir()
        self.jobs += 1
        return self.jobs - 1

    def job(self, number: int) -> JobFiles:
        return JobFiles(self.folder / str(number))

    def ask_to_stop(self) -> None:
        (self.folder / "stop").touch()

    @property
    def stopping(self) -> bool:
        return (self.folder / "stop").exists()

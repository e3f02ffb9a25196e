"""Feeds the user's Lightning loggers, once an epoch.

Members train in several threads and processes, each with a trainer of its own, and a logger is safe in
neither. So no trainer has one: all report their curves to the job's own process, which logs one at a time.

The hyperparameters are the recipe and the seed. A resumed training logs its earlier epochs again.
"""

import pkgutil
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import CSVLogger, Logger, TensorBoardLogger
from pytorch_lightning.utilities import rank_zero_only

from cslm.errors import InputError
from cslm.training.curves import Epoch
from cslm.training.options import CLASS_KEY, is_logger, logger_choices

_open_loggers: ContextVar[Sequence[Logger]] = ContextVar("open loggers", default=())


class TrainingLog:
    """What one model's training tells the loggers. A metric is named MEMBER/NAME, and its step is the epoch.

    Args:
        loggers: Any number of Lightning's.
        prefix: Goes before every metric's name.
    """

    def __init__(self, loggers: Sequence[Logger], prefix: str = "") -> None:
        self._loggers, self._prefix = loggers, prefix
        self._lock = threading.Lock()
        self._logged: Counter[str] = Counter()  # by member, how many epochs

    def __bool__(self) -> bool:
        return bool(self._loggers)

    def settings(self, values: dict[str, Any]) -> None:
        """Log the hyperparameters."""
        with self._writing():
            for logger in self._loggers:
                with suppress(NotImplementedError):  # Fabric's CSV logger takes none
                    logger.log_hyperparams(values)

    def curve(self, member: str, curve: Sequence[Epoch]) -> None:
        """Log those epochs of a member's `curve` that are new. Any thread may call this."""
        with self._writing():
            for point in curve[self._logged[member] :]:
                values = {
                    f"{member}/{name}": value for name, value in point._asdict().items() if name != "epoch"
                }
                self._log(values, point.epoch)
                self._logged[member] += 1

    def mixture(self, dev_perplexity: float) -> None:
        """Log the finished model's figure, at the last epoch that any member reached."""
        with self._writing():
            self._log({"mixture/dev_perplexity": dev_perplexity}, max(self._logged.values(), default=1) - 1)

    def finalize(self, status: str) -> None:
        """Close the logs, with Lightning's `status` of "success" or "failed"."""
        with self._writing():
            for logger in self._loggers:
                logger.finalize(status)

    def _log(self, values: Mapping[str, float | None], epoch: int) -> None:
        for logger in self._loggers:
            known = {self._prefix + name: value for name, value in values.items() if value is not None}
            logger.log_metrics(known, epoch)
            logger.save()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        # Lightning silences the loggers of every Slurm task but the first. Our tasks are jobs of their own.
        with self._lock:
            rank, rank_zero_only.rank = rank_zero_only.rank, 0  # type: ignore[attr-defined]
            try:
                yield
            except OSError as error:
                raise InputError(f"logger=: cannot write its log: {error}; give it another place") from error
            finally:
                rank_zero_only.rank = rank  # type: ignore[attr-defined]


@contextmanager
def training_log(given: Any, out: Path, part: str, model_name: str) -> Iterator[TrainingLog]:
    """The log of one model's training. Its loggers are finalised when the block ends.

    Args:
        given: The value of the option `logger`.
        out: The job's output. Loggers that are given by name write into OUT.logs/NAME/PART/version_N.
        part: Keeps apart the logs of jobs that run at once.
        model_name: A model that is trained inside the block of another, as in a run, shares that one's
            loggers, and this name goes before its metrics.
    """
    if (outer := _open_loggers.get()) and logger_choices(given):
        yield TrainingLog(outer, f"{model_name}/")
        return
    out = out.resolve()
    loggers = [_logger(choice, Path(f"{out}.logs"), part) for choice in logger_choices(given)]
    for logger in loggers:
        _check_outside(logger, out)
    log, token, status = TrainingLog(loggers), _open_loggers.set(loggers), "failed"
    try:
        yield log
        status = "success"
    finally:
        _open_loggers.reset(token)
        log.finalize(status)


def _check_outside(logger: Logger, out: Path) -> None:
    """An output is replaced whole, so logs in it would have it refused, and only after all the training."""
    place = getattr(logger, "log_dir", None) or getattr(logger, "save_dir", None)
    if place and Path(place).resolve().is_relative_to(out):
        raise InputError(f"logger=: its folder {place} is inside out=, which is replaced whole; give another")


def _logger(choice: Any, folder: Path, part: str) -> Logger:
    if choice == "csv":
        return CSVLogger(folder / choice, part)
    if choice == "tensorboard":
        try:
            return TensorBoardLogger(folder / choice, part, default_hp_metric=False)
        except ModuleNotFoundError:
            raise InputError(
                "logger=tensorboard: it is not installed; run `pip install tensorboard`"
            ) from None
    if not is_logger(logger := _instantiated(choice)):
        raise InputError(
            f"logger.{CLASS_KEY}={choice[CLASS_KEY]}: is not a Lightning logger; name one that is"
        )
    return logger


def _instantiated(value: Any) -> Any:
    """`value`, with an object in the place of each mapping that names a class, as Hydra would make it."""
    if isinstance(value, list):
        return list(map(_instantiated, value))
    if not isinstance(value, Mapping):
        return value
    keywords = {key: _instantiated(each) for key, each in value.items() if key != "_convert_"}
    if (name := keywords.pop(CLASS_KEY, None)) is None:
        return keywords
    try:
        return pkgutil.resolve_name(name)(*keywords.pop("_args_", ()), **keywords)
    except Exception as error:  # another's class may raise anything
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"logger.{CLASS_KEY}={name}: {cause}; check the class and its keywords") from error

"""What makes a function a job: declared keywords, objects in the place of files, a guard and a report."""

import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, get_args, get_origin

from cslm.disk.files import FilePath
from cslm.disk.guard import KeyedPath, guarding
from cslm.disk.in_memory import AsRecords, as_files
from cslm.disk.links import Origin
from cslm.errors import InputError
from cslm.jobs.copies import once_for_all_copies
from cslm.jobs.report import room_for_report, write_report
from cslm.runtime.compute import Compute
from cslm.runtime.figures import Figures
from cslm.runtime.options import Options, declared_keys, listed, may_be_path
from cslm.runtime.signatures import OwnOptions, Parameters, Returned, takes
from cslm.runtime.threads import announce_missing_cores

# The result of a shard that leaves the output to another. It is None, but callers without shards never
# see it, so type checkers should not make them test for it.
Unfinished = Any

_WATCHING_KEYWORDS = ("progress", "logger", "report")  # which a program may give in its first rank alone
_ON_ARGUMENTS = (
    "The arguments are described as on the command line, where a dot stands for `_` and [A,B] for a list.\n"
    "Texts, references and n-best lists may also be Python objects, and a scorer may be a function."
)


def job(
    options_type: Callable[Parameters, OwnOptions],
    in_other_ranks: Callable[[OwnOptions, Figures], Any] | None = None,
) -> Callable[[Callable[[OwnOptions], Returned]], Callable[Parameters, Returned]]:
    """Make a public function from one that takes an object of `options_type`.

    The decorated function finds a file wherever its caller gave sentences or lists as Python objects. It runs
    under the guard that keeps outputs off inputs, and its figures go to the file that `report=` names.

    With `in_other_ranks`, a launcher's copies of one call are one job. It makes the result from the job's
    figures, in the processes that did not lead.
    """

    def decorate(work: Callable[[OwnOptions], Returned]) -> Callable[Parameters, Returned]:
        @wraps(work)
        def once(given: OwnOptions) -> Returned:
            if not in_other_ranks:
                return guarded(given)
            keywords = {key: _plain(own) for key, own in vars(given).items() if key not in _WATCHING_KEYWORDS}
            keywords["device"] = getattr(given, "devices", "auto")  # which may be given as torch's objects
            has_led, result = once_for_all_copies(
                keywords, lambda: guarded(given), lambda result: result and result.figures
            )
            return result if has_led or result is None else in_other_ranks(given, result)

        def guarded(given: OwnOptions) -> Returned:
            _check_devices(given)
            report, out = getattr(given, "report", None), getattr(given, "out", None)
            with _with_files(given) as options, guarding(_keyed_paths(options)):
                if not getattr(options, "threads", True):
                    announce_missing_cores()
                with room_for_report(report, out):
                    result: Any = work(options)
                if report and result is not None:
                    write_report(report, getattr(result, "figures", result))
            return result

        once.__doc__ = f"{inspect.getdoc(work)}\n\n{_ON_ARGUMENTS}"
        return takes(options_type)(once)

    return decorate


def takes_several_paths(annotation: Any) -> bool:
    """Whether an option of this type may name more than one file."""
    return annotation == Sequence[FilePath] or any(map(takes_several_paths, get_args(annotation)))


def _plain(value: Any) -> Any:
    """The value as all processes describe it alike. Other objects, which they do not, become None."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if isinstance(value, str | int | float | Options) else None


def _check_devices(options: Options) -> None:
    """A GPU that is missing or cannot work is refused before any work, even if the job would not need it."""
    names = getattr(options, "devices", ())
    for name in sorted(set(names) - {"auto", "cpu"}):
        Compute.choose(name, probe=len(names) == 1)  # several go to other processes


@contextmanager
def _with_files(options: OwnOptions) -> Iterator[OwnOptions]:
    with ExitStack() as stack:
        files: dict[str, Any] = {}
        for declared in fields(options):
            value, as_records = getattr(options, declared.name), _as_records_of(declared.type)
            if as_records and not isinstance(value, str | os.PathLike | None):
                folder = Path(stack.enter_context(TemporaryDirectory()))
                files[declared.name] = as_files(
                    declared.name, value, as_records, takes_several_paths(declared.type), folder
                )
            elif declared.type in (FilePath, FilePath | None) and not isinstance(
                value, str | os.PathLike | None
            ):
                raise InputError(
                    f"{declared.name}: takes the path of a file or folder, not a {type(value).__name__}"
                )
        yield replace(options, **files) if files else options


def _as_records_of(annotation: Any) -> AsRecords | None:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    return next(filter(None, map(_as_records_of, get_args(annotation))), None)


def _keyed_paths(options: Options) -> Iterator[KeyedPath]:
    """A loaded model stands for the file or folder that it came from."""
    for key, declared in declared_keys(type(options)).items():
        if declared in fields(options) and may_be_path(declared.type):
            for value in listed(getattr(options, declared.name)):
                if isinstance(value, str | os.PathLike):
                    yield key, Path(value)
                elif isinstance(origin := getattr(value, "origin", None), Origin):
                    yield key, origin.path

"""The file that `report=` names."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cslm.disk.files import FilePath
from cslm.disk.outputs import output_file
from cslm.errors import InputError
from cslm.runtime.figures import Figures


def write_report(path: FilePath, figures: Figures) -> None:
    with output_file(path) as file:
        file.write(json.dumps(figures, indent=2).encode() + b"\n")


def check_writable(key: str, report: Path) -> None:
    """A report is written last, too late to refuse it without leaving the other outputs behind."""
    existing = next(path for path in (report, *report.absolute().parents) if path.exists())
    if existing.is_dir() == (existing == report) or not os.access(existing, os.W_OK):
        raise InputError(f"{key}={report}: cannot be written; name a file in a folder that you may write to")


@contextmanager
def room_for_report(report_path: FilePath | None, out_path: FilePath | None) -> Iterator[None]:
    """A block for the job's work, after which its report can be written.

    An earlier report inside `out` would pass for a user's file, and keep that folder from being replaced.
    So it is taken out for the time, and put back if the job fails.
    """
    report, out = (Path(path) if path else None for path in (report_path, out_path))
    if report:
        check_writable("report", report)
    if not (report and out and out.resolve() in report.resolve().parents):
        yield
        return
    clash = InputError(f"report={report}: would overwrite a part of out={out}; give the report another name")
    if out.is_file() or (report.is_file() and not _is_report(report)):
        raise clash
    earlier = report.read_bytes() if report.is_file() else None
    mode = report.stat().st_mode if report.is_file() else 0
    report.unlink(missing_ok=True)
    try:
        yield
        if report.exists():
            raise clash
    finally:
        if earlier is not None and not report.exists():
            report.parent.mkdir(parents=True, exist_ok=True)
            report.touch(mode)
            report.write_bytes(earlier)


def _is_report(path: Path) -> bool:
    """Figures are a JSON object. So are manifests and weights, but those name their format."""
    try:
        found = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return False
    return isinstance(found, dict) and "format" not in found

"""An experiment's folder: one for each corpus, and the tables of all the results in them."""

import json
from pathlib import Path

from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from cslm.runtime.figures import Figures
from rescoring.experiments.stages import in_turn, read_record
from rescoring.experiments.tables import as_html, as_text

MARK, PAGE, TEXT = "experiment.json", "report.html", "tables.txt"
FORMAT, VERSION = "cslm-experiment", 1


def claim(out: Path) -> None:
    """Stages replace their outputs, so the folder must be an experiment's own."""
    is_taken = out.exists() and (not out.is_dir() or any(out.glob("[!.]*")))
    mark = read_record(out / MARK)  # read second, as a job beside this one may be claiming it now
    if is_taken and mark.get("format") != FORMAT:
        raise InputError(f"{out}: exists and holds other files; name a new or empty folder")
    if mark.get("version", VERSION) > VERSION:
        raise InputError(
            f"{out}: has format version {mark['version']}, and this program's is {VERSION}; upgrade cslm"
        )
    write_lines(out / MARK, [json.dumps({"format": FORMAT, "version": VERSION})])


def publish(out: Path, result: Figures) -> None:
    """Add a system's or a study's result to the tables."""
    with in_turn(out / ".tables.lock"):
        own = out / result["corpus"]
        for path in own.glob("*.result.json") if "kind" in result else ():
            if (record := read_record(path)).get("shared_stages") != result[
                "shared_stages"
            ] and "study" not in record:
                path.unlink()  # it is of an earlier text or model
        write_lines(
            own / f"{result.get('study') or result['kind']}.result.json", [json.dumps(result, indent=2)]
        )
        results = list(filter(None, map(read_record, sorted(out.glob("*/*.result.json")))))
        write_lines(out / TEXT, [as_text(results)])
        write_lines(out / PAGE, [as_html(results).rstrip()])

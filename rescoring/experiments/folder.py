"""An experiment's folder: one for each corpus, and the tables of all the results in them."""

import json
from pathlib import Path

from cslm.disk.locks import locked
from cslm.disk.manifest import Manifest
from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from cslm.runtime.figures import Figures
from rescoring.experiments.stages import read_record
from rescoring.experiments.tables import as_html, tables_as_text

TABLES_PAGE, TABLES_TEXT = "report.html", "tables.txt"
EXPERIMENT_MANIFEST = Manifest("experiment", version=1, command="experiment")


def claim(out: Path) -> None:
    """Mark the folder as an experiment's. Stages replace their outputs, so any other folder is refused."""
    manifest = out / EXPERIMENT_MANIFEST.name
    if out.exists() and (not out.is_dir() or any(out.glob("[!.]*"))):
        if not manifest.is_file():
            raise InputError(f"{out}: exists and holds other files; name a new or empty folder")
        EXPERIMENT_MANIFEST.parsed(out)  # which refuses a damaged, foreign or newer one
    write_lines(manifest, [json.dumps(EXPERIMENT_MANIFEST.header)])


def publish(out: Path, result: Figures) -> None:
    """Add a system's or a study's result to the tables of the experiment in `out`."""
    own, name = out / result["corpus"], result.get("study") or result["kind"]
    with locked(out / ".tables.lock"):
        for path in own.glob("*.result.json") if "kind" in result else ():
            record = read_record(path)
            if "study" not in record and record.get("shared_stages") != result["shared_stages"]:
                path.unlink()  # it is of an earlier text or model
        write_lines(own / f"{name}.result.json", [json.dumps(result, indent=2)])
        results = list(filter(None, map(read_record, sorted(out.glob("*/*.result.json")))))
        write_lines(out / TABLES_TEXT, [tables_as_text(results)])
        write_lines(out / TABLES_PAGE, [as_html(results).rstrip()])

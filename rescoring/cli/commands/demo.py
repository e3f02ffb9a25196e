"""Run the whole pipeline, offline, on a small synthetic sample of travel phrases with recognition errors.

Example: cslm demo out=demo
"""

import os
import tempfile
from contextlib import ExitStack, chdir
from dataclasses import dataclass, fields, replace
from pathlib import Path

from cslm.runtime.figures import Figures
from rescoring.cli.commands import run
from rescoring.cli.config import ModelKeys

_RUN = (
    "train.text=train.txt dev.nbest=dev.nbest dev.refs=dev.txt test.nbest=test.nbest test.refs=test.txt "
    "ensemble=fast metric=wer out=run"
)
_CORRECTIONS_SHOWN = 3
_CHECKSUMS = ".demo.sha256"  # shows that nothing in the folder is the user's own


@dataclass
class Config(ModelKeys):
    out: Path | None


def execute(config: Config) -> Figures:
    from cslm.disk.outputs import output_folder
    from rescoring.cli.launch import configured
    from rescoring.sample import write_sample

    print("The sample is synthetic, made from a small grammar: its figures say nothing about real data.")
    print(f"$ cslm run {_RUN}\n", flush=True)
    with ExitStack() as stack:
        out = config.out or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder = stack.enter_context(output_folder(out, _is_as_written))
        write_sample(folder, config.seed)
        stack.enter_context(chdir(folder))
        common = {field.name: getattr(config, field.name) for field in fields(ModelKeys)}
        results = run.compared(replace(configured("run", _RUN.split()), **common))
        _show_corrections()
        (folder / _CHECKSUMS).write_bytes(_checksums(folder))
    before, after = (results["test"][system]["wer"] for system in ("first_pass", "rescored"))
    where = f"{config.out}/run/report.html has the report" if config.out else "add out=DIR to keep the report"
    print(f"\nTest WER went from {before:.2f} to {after:.2f}; {where}.")
    return results


def _checksums(folder: Path) -> bytes:
    """Of every other file, one a line, as sha256sum writes them."""
    from cslm.disk.files import files_in
    from cslm.disk.manifest import checksum

    files = (path for path in files_in(folder) if path != folder / _CHECKSUMS)
    return b"".join(os.fsencode(f"{checksum(path)}  {path.relative_to(folder)}\n") for path in files)


def _is_as_written(folder: Path) -> bool:
    return (folder / _CHECKSUMS).is_file() and (folder / _CHECKSUMS).read_bytes() == _checksums(folder)


def _show_corrections() -> None:
    from cslm.arrays.strings import Strings
    from rescoring.nbest.reading import read_nbest

    nbest = read_nbest("test.nbest")
    texts = (
        nbest.texts.take(nbest.best(nbest.totals)),
        Strings.read("run/test.best"),
        Strings.read("test.txt"),
    )
    corrected = [(heard, best) for heard, best, said in zip(*texts, strict=True) if heard != best == said]
    for heard, best in corrected[:_CORRECTIONS_SHOWN]:
        print(f"\nfirst pass  {heard}\nrescored    {best}")

"""A whole run on a small synthetic sample."""

import os
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cslm.arrays.strings import Strings
from cslm.disk.checksums import checksum
from cslm.disk.files import files_in
from cslm.disk.in_memory import NamedPath
from cslm.disk.outputs import output_folder
from cslm.jobs.job import job
from rescoring.jobs.options.lists import DEMO_FILES, DEMO_SETTINGS, DemoOptions
from rescoring.jobs.run import RunResult, run
from rescoring.nbest.reading import read_nbest
from rescoring.sample import write_bitext, write_sample, write_speech

_CHECKSUMS = ".demo.sha256"  # shows that nothing in the folder is the user's own


class DemoResult(RunResult):
    fixed: list[tuple[str, str]]  # the first pass's text and the right one, where the run found that


@job(DemoOptions)
def demo(options: DemoOptions) -> DemoResult:
    """Write a sample of travel phrases with recognition errors, and make a run on it. It needs no network.

    The folder `out` also gets the samples of the manual's tutorials, in `speech` and `translation`.
    """
    with ExitStack() as stack:
        out = options.out or stack.enter_context(TemporaryDirectory())
        folder = stack.enter_context(output_folder(out, _is_as_written))
        write_sample(folder, options.seed)
        write_speech(folder / "speech", options.seed)
        write_bitext(folder / "translation", "src", "en")
        files = {keyword: NamedPath(folder / name, name) for keyword, name in DEMO_FILES.items()}
        keywords: dict[str, Any] = {**vars(options), **DEMO_SETTINGS, **files, "report": None}
        result = run(**keywords)
        fixed = _fixed_sentences(folder)
        (folder / _CHECKSUMS).write_bytes(_checksums(folder))
    return DemoResult(result, **vars(result), fixed=fixed)


def _checksums(folder: Path) -> bytes:
    """Of every other file, one a line, as sha256sum writes them."""
    files = (path for path in files_in(folder) if path != folder / _CHECKSUMS)
    return b"".join(os.fsencode(f"{checksum(path)}  {path.relative_to(folder)}\n") for path in files)


def _is_as_written(folder: Path) -> bool:
    return (folder / _CHECKSUMS).is_file() and (folder / _CHECKSUMS).read_bytes() == _checksums(folder)


def _fixed_sentences(folder: Path) -> list[tuple[str, str]]:
    nbest = read_nbest(folder / DEMO_FILES["test_nbest"])
    first_pass = nbest.texts.take(nbest.best(nbest.totals))
    chosen, said = (
        Strings.read(folder / DEMO_FILES["out"] / "test.best"),
        Strings.read(folder / DEMO_FILES["test_refs"]),
    )
    return [
        (heard, best)
        for heard, best, right in zip(first_pass, chosen, said, strict=True)
        if heard != best == right
    ]

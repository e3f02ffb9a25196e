"""Measures converting Fisher's lattices, and filtering web counts.

    .venv/bin/python -m scripts.benchmarks.networks DATA

DATA holds fisher-es-en/ and tanaka-ja-en/, compressed or not. The counts are the 5-grams of Fisher's English,
each copy after the first with new words, so that the collection grows and what is kept does not.
"""

import json
import tempfile
from pathlib import Path

from cslm.disk.outputs import output_file
from rescoring.experiments.studies import write_counts
from scripts.benchmarks.measuring import CSLM, argument_parser, find, measured, show, tanaka

_COPIES = (8, 80)


def main() -> None:
    data = argument_parser(__doc__, "data").parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        convert = [*CSLM, "confusion", f"input={find(data, 'fisher-es-en/test.plf')}", f"out={folder}/cn"]
        measured(convert)
        show("3,961 lattices", measured(convert))

        write_counts([find(data, "fisher-es-en/train.en")], plain := Path(folder, "plain"))
        counts, report = plain.read_bytes(), Path(folder, "report")
        for copies in _COPIES:
            with output_file(path := Path(folder, "5gm-0000.gz")) as file:
                file.write(counts)
                file.writelines(counts.replace(b"\t", b"%d\t" % copy) for copy in range(1, copies))
            keys = [f"counts={path}", f"text={tanaka(data, 'train.en')}", f"report={report}"]
            whole = measured([*CSLM, "web_model", *keys, f"out={folder}/arpa"])
            found = json.loads(report.read_bytes())
            rate = round(found["lines"] / found["seconds"]["filter"])
            show(
                "web counts",
                {"lines": found["lines"], "kept": found["kept"], "lines a second": rate, **whole},
            )


if __name__ == "__main__":
    main()

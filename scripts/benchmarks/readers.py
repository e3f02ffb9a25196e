"""Measures each reader, on the texts of ESPnet's LibriSpeech lists as every toolkit would write them.

    .venv/bin/python -m scripts.benchmarks.readers DATA

DATA holds librispeech-espnet-10best.tar.xz. Each rate is the median of five readings.
"""

import statistics
import tempfile
import timeit
from functools import partial
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_nbest
from rescoring.nbest.writing import write_nbest
from scripts.benchmarks.measuring import argument_parser, librispeech, show

_COPIES, _MORE_FEATURES = 4, 13


def main() -> None:
    data = argument_parser(__doc__, "data").parse_args().data
    toolkits = import_module("tests.rescoring.nbest.toolkits")
    with tempfile.TemporaryDirectory() as scratch:
        real = read_nbest(librispeech(data, Path(scratch)) / "test_clean")
        pairs = list(zip(real.texts, real.totals.tolist(), strict=True))
        hypotheses = [pairs[start:stop] for start, stop in pairwise(real.offsets)] * _COPIES
        lists = [(str(number), own[0][0], own) for number, own in enumerate(hypotheses)]
        for name, write in toolkits.WRITERS.items():
            path = toolkits.save(write(lists), Path(scratch, name))
            _measure(name, path, toolkits.reading_for(name, path.parent, size=len(hypotheses[0])))
        nbest, path = read_nbest(Path(scratch, "jsonl", "list")), Path(scratch, "wide.jsonl")
        with path.open("wb") as file:
            wide = nbest.with_features(
                {f"F{number}": nbest.totals / (number + 2) for number in range(_MORE_FEATURES)}
            )
            write_nbest(wide, file, "jsonl")
        _measure(f"jsonl, {len(wide.names)} features", path, ReadingSettings())


def _measure(title: str, path: Path, reading: ReadingSettings) -> None:
    count = len(read_nbest(path, reading))
    seconds = timeit.repeat(partial(read_nbest, path, reading), "import gc; gc.enable()", repeat=5, number=1)
    show(title, {"hypotheses": count, "a second": round(count / statistics.median(seconds))})


if __name__ == "__main__":
    main()

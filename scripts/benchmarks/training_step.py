"""Counts the operations and the host's waits in a step of stacked training, for each preset on Tanaka.

    .venv/bin/python -m scripts.benchmarks.training_step DATA [--presets default]

DATA holds tanaka-ja-en/{train,dev}.en, compressed or not. The counts are those of the tests' stand-in for a
GPU, so they say nothing of time. Operations include views, and a replayed graph is one launch.
"""

import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from unittest import mock

import cslm
from cslm.training.stacked.module import StackModule
from scripts.benchmarks.measuring import argument_parser, show, tanaka

_STEPS = ("first", "without a graph", "recording", "replaying")


class _Counted(Exception):
    """Ends the training."""


def main() -> None:
    parser = argument_parser(__doc__, "data")
    parser.add_argument("--presets", nargs="+", default=["default", "fast", "paper"])
    options = parser.parse_args()
    for preset in options.presets:
        _count(options.data, preset)


def _count(data: Path, preset: str) -> None:
    step = StackModule.training_step

    def counted(module: StackModule, number: int) -> None:
        if number == len(_STEPS):
            raise _Counted
        with gpu.counting() as counts:
            step(module, number)
        figures = {name: getattr(counts, name) for name in ("operations", "launches", "waits")}
        show(f"{preset}: {_STEPS[number]}", figures)

    with (
        import_module("tests.cuda.stand_in").installed() as gpu,
        mock.patch.object(StackModule, "training_step", counted),
        tempfile.TemporaryDirectory() as folder,
        suppress(_Counted),
    ):
        texts = tanaka(data, "train.en"), tanaka(data, "dev.en")
        cslm.train(*texts, Path(folder, "model"), ensemble=preset, device="cuda")


if __name__ == "__main__":
    main()

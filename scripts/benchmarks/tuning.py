"""Measures MERT's time on Tanaka, and each tuner's test BLEU over several seeds beside its control's.

    .venv/bin/python -m scripts.benchmarks.tuning DATA [--model MODEL | --rescored DEV TEST] [--methods mert]

DATA holds tanaka-ja-en/{dev,test}.en and moses-tanaka/{dev.1000best,test.1000best,moses.ini}, compressed or
not. The time is that of the whole `cslm tune` process, with stabilize=false so that it searches all weights.
A control is the same tuner without the new model.
Intervals are 95%: "over seeds" is that of the mean, and "over sentences" is a paired bootstrap's.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student

from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.references import References, read_references
from rescoring.metrics.significance import paired_comparison
from rescoring.nbest.lists import NBest
from rescoring.nbest.reading import read_nbest
from rescoring.tuning.options import METHODS
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import Weights
from scripts.benchmarks.measuring import (
    CSLM,
    argument_parser,
    find,
    measured,
    tanaka,
    unpacked,
)

_PARTS = ("dev", "test")
_RESTARTS = 20
_BLEU = metric_named("bleu")


class Part(NamedTuple):
    nbest: NBest
    references: References

    def chosen(self, scores: np.ndarray) -> np.ndarray:
        """The statistics of each sentence's best hypothesis."""
        best = self.nbest.texts.take(self.nbest.best(scores))
        return _BLEU.statistics(best, np.arange(len(best) + 1), self.references)


def main() -> None:
    parser = argument_parser(__doc__, "data")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", type=Path, help="rescore the lists with this model")
    source.add_argument(
        "--rescored", type=Path, nargs=2, metavar=("DEV", "TEST"), help="lists rescored before"
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--threads", type=int, help="by default, every core")
    parser.add_argument("--repeats", type=int, default=3, help="of the timed process; the median is shown")
    options = parser.parse_args()
    if options.seeds < 2 or options.repeats < 1:
        parser.error("give at least two seeds and one repeat")
    ini = find(options.data, "moses-tanaka/moses.ini")
    refs = [tanaka(options.data, f"{part}.en") for part in _PARTS]
    threads = [] if options.threads is None else [f"threads={options.threads}"]

    with tempfile.TemporaryDirectory() as scratch:
        plain = [unpacked(options.data, f"moses-tanaka/{part}.1000best", Path(scratch)) for part in _PARTS]
        keys = [f"nbest={plain[0]}", f"refs={refs[0]}", f"init={ini}", "stabilize=false", *threads]
        _timed_tuning([*keys, "restarts=0"], Path(scratch))  # compiles the kernels
        runs = sorted(
            _timed_tuning([*keys, f"restarts={_RESTARTS}"], Path(scratch)) for _ in range(options.repeats)
        )
        print(
            "mert from moses.ini: CPU seconds {:.1f}, dev BLEU {:.2f}".format(*runs[len(runs) // 2]),
            flush=True,
        )

        rescored = options.rescored
        if options.model:
            rescored = [path.with_suffix(".rescored") for path in plain]
            for path, out in zip(plain, rescored, strict=True):
                measured(
                    [*CSLM, "rescore", f"nbest={path}", f"model={options.model}", f"out={out}", *threads]
                )
        if rescored:
            _compare(_read(plain, refs), _read(rescored, refs), read_weights(ini), options)


def _timed_tuning(keys: list[str], scratch: Path) -> tuple[float, float]:
    """CPU seconds, user and system, and dev BLEU."""
    outputs = [f"out={scratch}/weights.json", f"report={scratch}/report.json"]
    seconds = measured([*CSLM, "tune", *keys, *outputs])["CPU seconds"]
    return seconds, json.loads((scratch / "report.json").read_bytes())["tuned"]


def _read(lists: list[Path], refs: list[Path]) -> list[Part]:
    nbests = map(read_nbest, lists)
    return [Part(nbest, read_references(path, nbest.ids)) for nbest, path in zip(nbests, refs, strict=True)]


def _compare(plain: list[Part], rescored: list[Part], init: Weights, options: argparse.Namespace) -> None:
    _, test = plain
    first_pass = _BLEU.score(test.chosen(test.nbest.totals).sum(axis=0))
    print(f"first pass: test BLEU {first_pass:.2f}", flush=True)
    for method in options.methods:
        tuners = [
            Tuner(_BLEU, WeightSearch(method=method, restarts=_RESTARTS, seed=seed, threads=options.threads))
            for seed in range(options.seeds)
        ]
        control = _tuned(f"{method} control", tuners, plain, init)
        system = _tuned(f"{method} rescored", tuners, rescored, init)
        gains = _bleus(system) - _bleus(control)
        # Each sentence's statistics are averaged over the seeds, so only the choice of sentences varies.
        bootstrap = paired_comparison(_BLEU, system.mean(axis=0), control.mean(axis=0))
        low, high = bootstrap["interval"]
        print(
            f"{method} gain: {gains.mean():+.2f}, over seeds {_interval(gains)}, "
            f"over sentences {low:.2f} to {high:.2f}, p {bootstrap['p_value']:.2f}",
            flush=True,
        )


def _tuned(title: str, tuners: list[Tuner], parts: list[Part], init: Weights) -> np.ndarray:
    """Show the tuners' scores, and return the test statistics: (seeds, sentences, statistics)."""
    start = time.process_time()
    weights = [tuner.weights(*parts[0], init) for tuner in tuners]
    seconds = (time.process_time() - start) / len(tuners)
    dev, test = (np.array([part.chosen(each.scores(part.nbest)) for each in weights]) for part in parts)
    scores = _bleus(test)
    print(
        f"{title}: test BLEU {scores.mean():.2f}, standard deviation {scores.std(ddof=1):.2f}, "
        f"over seeds {_interval(scores)} ({' '.join(f'{score:.2f}' for score in scores)}), "
        f"dev BLEU {_bleus(dev).mean():.2f}, distinct weights {len({each.as_json() for each in weights})}, "
        f"CPU seconds each {seconds:.1f}",
        flush=True,
    )
    return test


def _bleus(statistics: np.ndarray) -> np.ndarray:
    return _BLEU.scores(statistics.sum(axis=1))


def _interval(values: np.ndarray) -> str:
    reach = student.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return f"{values.mean() - reach:.2f} to {values.mean() + reach:.2f}"


if __name__ == "__main__":
    main()

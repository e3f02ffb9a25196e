"""Runs an Optuna search over a small ensemble on Tanaka, in which one trial fails, and checks its best job.

    .venv/bin/python -m scripts.benchmarks.sweep DATA [--sentences 5000] [--trials 20] [KEY=VALUE ...]

DATA holds tanaka-ja-en/{train,dev}.en, compressed or not. The fourth trial fails, since its output folder
already holds a file of the user's. Any keys, such as launcher=joblib, go to the search.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import cslm
from cslm.disk.outputs import write_lines
from scripts.benchmarks.measuring import CSLM, argument_parser, show, tanaka, unpacked

_SEARCH = (
    *("-m", "hydra/sweeper=optuna", "hydra.sweeper.sampler.seed=0"),
    *("ensemble=fast", "ensemble.projections=[32,48]", "ensemble.epochs=3"),
    "ensemble.hidden=int(interval(32,160))",
    "ensemble.learning_rate=tag(log,interval(0.001,0.1))",
    "ensemble.dropout=interval(0,0.4)",
)


def main() -> None:
    parser = argument_parser(__doc__, "data")
    parser.add_argument("--sentences", type=int, default=5000, help="of the training text")
    parser.add_argument("--trials", type=int, default=20)
    options, keys = parser.parse_known_args()
    dev = tanaka(options.data, "dev.en").absolute()
    with tempfile.TemporaryDirectory() as scratch:
        text = unpacked(options.data, "tanaka-ja-en/train.en", Path(scratch))
        write_lines(text, text.read_text().splitlines()[: options.sentences])
        write_lines(Path(scratch, "model3", "notes.txt"), ["Not a model."])
        files = [f"train.text={text}", f"dev.text={dev}", "out=model${hydra:job.num}"]
        search = ["train", *_SEARCH, *files, f"hydra.sweeper.n_trials={options.trials}", *keys]
        printed = subprocess.check_output([sys.executable, *CSLM, *search], cwd=scratch, text=True)
        *_, best_line, table = printed.split("\n\n")
        print(best_line, table, sep="\n\n")
        best = re.findall(r"best job: (\w+)", best_line)[0]
        again = cslm.perplexity(model=Path(scratch, best), text=dev)["mixture"]["without_unknown"]
    trials = {"trials": len(table.splitlines()) - 1, "failed": table.count("failed")}
    show("search", trials | {f"dev perplexity of {best}, measured again": again})


if __name__ == "__main__":
    main()

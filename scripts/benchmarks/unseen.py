"""Measures a run's gain on those of Tanaka's test sentences whose references are not in its training text.

    .venv/bin/python -m scripts.benchmarks.unseen DATA RUN...

DATA holds tanaka-ja-en/, compressed or not. A RUN is the folder of a run on its test set, such as an
experiment's phrase.run. A run that trains its own models reports this gain by itself.
"""

from pathlib import Path

import rescoring
from cslm.arrays.strings import Strings
from cslm.runtime.figures import Figures
from rescoring.nbest.reading import read_nbest
from rescoring.tuning.weight_files import read_weights
from scripts.benchmarks.measuring import argument_parser, show, tanaka


def main() -> None:
    parser = argument_parser(__doc__, "data")
    parser.add_argument("runs", nargs="+", type=Path)
    options = parser.parse_args()
    for run in options.runs:
        show(run.name, gain_on_unseen(options.data, run))


def gain_on_unseen(data: Path, run: Path) -> Figures:
    """The run's test BLEU against its control's, with the number of sentences that count."""
    training = set(Strings.read(tanaka(data, "train.en")))
    references = list(Strings.read(tanaka(data, "test.en")))
    unseen = [number for number, reference in enumerate(references) if reference not in training]
    nbest = read_nbest(run / "test.rescored")

    def chosen_by(name: str) -> list[str]:
        weights = read_weights(run / name)
        weighed = nbest.without_features(set(nbest.names).difference(weights.dense))
        best = nbest.best(weights.scores(weighed))
        return list(nbest.texts.take(best[unseen]))

    figures = rescoring.evaluate(
        chosen_by("weights.json"),
        [references[number] for number in unseen],
        baseline=chosen_by("control.json"),
        tokenize="none",
    )
    return {"sentences": len(unseen), **figures["significance"]["bleu"]}


if __name__ == "__main__":
    main()

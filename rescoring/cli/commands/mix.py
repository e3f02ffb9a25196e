"""Interpolate existing models, of any orders and vocabularies, into one model folder.

Example: cslm mix model=[news.arpa,talks.binary] dev.text=dev.en out=mixed
"""

from dataclasses import dataclass
from pathlib import Path

from cslm.runtime.figures import Figures
from rescoring.cli.commands.perplexity import show_perplexity
from rescoring.cli.commands.train import Dev
from rescoring.cli.config import Common, Paths, SentenceKeys, UnitKeys, called
from rescoring.cli.display import print_table


@dataclass
class Config(Common, UnitKeys, SentenceKeys):
    model: Paths
    dev: Dev
    weights: list[float] | None
    out: Path


def execute(config: Config) -> Figures:
    from cslm.jobs.mix import mix, model_weights
    from cslm.text.bitexts import read_texts
    from cslm.text.matching import Matching
    from cslm.text.sentences import Text

    model = called(mix, config, **config.unit_keys())
    weights = model_weights(model)
    rows = [
        (f"model{number}: {path}", f"{weights[number - 1]:.3f}")
        for number, path in enumerate(config.model, 1)
    ]
    print_table(("", "weight"), rows)
    if not config.dev.text:
        return {"weights": weights}
    print()
    dev = Text.join(read_texts(config.dev.text, config.dev.source, config.ids))
    dev = Matching.of_keys(config.units() | model.units).read(dev, model.known_words, "dev.text")
    return {"weights": weights} | show_perplexity(model.without_units, dev)

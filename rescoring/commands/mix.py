"""Interpolate existing models, of any orders and vocabularies, into one model folder.

Example: cslm mix model=[news.arpa,talks.binary] dev.text=dev.en out=mixed
"""

from dataclasses import dataclass
from pathlib import Path

from rescoring.commands.config import Common, Paths, SentenceKeys, UnitKeys, called
from rescoring.commands.display import print_table
from rescoring.commands.perplexity import show_perplexity
from rescoring.commands.train import Dev
from rescoring.figures import Figures


@dataclass
class Config(Common, UnitKeys, SentenceKeys):
    model: Paths
    dev: Dev
    weights: list[float] | None
    out: Path


def execute(config: Config) -> Figures:
    from cslm.bitexts import read_texts
    from cslm.matching import Matching
    from cslm.mixing import mix, model_weights
    from cslm.text import Text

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

"""Print the natural-log probability of each line of a tokenised text, with a column for each model.

Example: cslm score model=model text=test.en
"""

import sys
from dataclasses import dataclass
from pathlib import Path

from rescoring.commands.config import ModelKeys, Paths, UnitKeys
from rescoring.commands.models import prepared
from rescoring.figures import Figures


@dataclass
class Config(ModelKeys, UnitKeys):
    model: Paths
    text: Path
    source: Path | None


def execute(config: Config) -> Figures:
    import numpy as np

    from cslm.arrays.strings import Strings
    from cslm.bitexts import read_translation
    from cslm.text import Text

    text = (
        read_translation(config.source, config.text)
        if config.source
        else Text.of(Strings.read_sentences(config.text))
    )
    scores = np.concatenate(
        [model.score_text(own).log_probs for _, model, own in prepared(text, config.model, config, config)]
    )
    np.savetxt(sys.stdout, scores.T, fmt="%.5f", delimiter="\t")
    return {"sentences": len(text), "log_probability": scores.sum(axis=1).tolist()}

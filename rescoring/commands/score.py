"""Print the natural-log probability of each line of a tokenised text, with a column for each model.

Example: cslm score model=model text=test.en
"""

import sys
from dataclasses import dataclass
from pathlib import Path

from rescoring.commands.config import Common, Figures, Paths
from rescoring.commands.models import load_models


@dataclass
class Config(Common):
    model: Paths
    text: Path
    source: Path | None
    lowercase: bool


def execute(config: Config) -> Figures:
    import numpy as np

    from cslm.parallel import read_translation
    from cslm.strings import Strings
    from cslm.text import Text

    text = (
        read_translation(config.source, config.text) if config.source else Text.of(Strings.read(config.text))
    )
    if config.lowercase:
        text = text.respelled(str.lower)
    scores = np.concatenate([model.score_text(text).log_probs for model in load_models(config.model, config)])
    np.savetxt(sys.stdout, scores.T, fmt="%.5f", delimiter="\t")
    return {"sentences": len(text), "log_probability": scores.sum(axis=1).tolist()}

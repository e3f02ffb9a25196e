"""Print the natural-log probability of each line of a tokenised text, with a column for each model.

Example: cslm score model=model text=test.en
"""

import sys
from dataclasses import dataclass
from pathlib import Path

from cslm.runtime.figures import Figures
from rescoring.cli.config import ModelKeys, Paths, SentenceKeys, UnitKeys
from rescoring.cli.models import prepared


@dataclass
class Config(ModelKeys, UnitKeys, SentenceKeys):
    model: Paths
    text: Path
    source: Path | None


def execute(config: Config) -> Figures:
    import numpy as np

    from cslm.text.bitexts import read_translation
    from cslm.text.files import read_sentences
    from cslm.text.sentences import Text

    text = (
        read_translation(config.source, config.text, config.ids)
        if config.source
        else Text.of(read_sentences(config.text, has_ids=config.ids).texts)
    )
    scores = np.concatenate(
        [model.score_text(own).log_probs for _, model, own in prepared(text, config.model, config, config)]
    )
    np.savetxt(sys.stdout, scores.T, fmt="%.5f", delimiter="\t")
    return {"sentences": len(text), "log_probability": scores.sum(axis=1).tolist()}

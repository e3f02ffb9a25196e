"""Measure a model and each of its members on tokenised text, with and without unknown words.

Example: cslm perplexity model=model text=test.en
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cslm.runtime.figures import Figures
from rescoring.cli.config import ModelKeys, Paths, SentenceKeys, UnitKeys
from rescoring.cli.display import print_table
from rescoring.cli.models import prepared

if TYPE_CHECKING:
    from cslm.interfaces import SentenceScorer
    from cslm.text.sentences import Text


@dataclass
class Config(ModelKeys, UnitKeys, SentenceKeys):
    model: Paths
    text: Paths
    source: Paths


def execute(config: Config) -> Figures:
    from cslm.text.bitexts import read_texts
    from cslm.text.sentences import Text

    text = Text.join(read_texts(config.text, config.source, config.ids))
    reports = []
    for path, model, own in prepared(text, config.model, config, config):
        if len(config.model) > 1:
            print(path)
        reports.append({"model": str(path), **show_perplexity(model, own)})
    return reports[0] if len(reports) == 1 else {"models": reports}


def show_perplexity(model: "SentenceScorer", text: "Text") -> Figures:
    report = model.perplexity(text)
    weights = model.member_weights
    rows = [(name, f"{weights[name]:.3f}", *perplexity) for name, perplexity in report.members.items()]
    if len(rows) != 1:
        rows.append(("mixture" if rows else "model", "1.000", *report.mixture))
    print(f"{report.sentences} sentences, {report.words} words with </s>, {report.unknown_words} unknown")
    print_table(("perplexity", "weight", "without unknown", "with unknown"), rows)
    members = {name: {"weight": weights[name], **report.members[name]._asdict()} for name in weights}
    return report._asdict() | {"mixture": report.mixture._asdict(), "members": members}

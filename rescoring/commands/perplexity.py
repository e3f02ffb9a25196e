"""Measure a model and each of its members on tokenised text, with and without unknown words.

Example: cslm perplexity model=model text=test.en
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rescoring.commands.config import Common, Figures, Paths
from rescoring.commands.display import print_table
from rescoring.commands.models import load_models

if TYPE_CHECKING:
    from cslm.model import LanguageModel
    from cslm.text import Text


@dataclass
class Config(Common):
    model: Paths
    text: Paths
    source: Paths
    lowercase: bool


def execute(config: Config) -> Figures:
    from cslm.parallel import read_texts
    from cslm.text import Text

    text = Text.join(read_texts(config.text, config.source))
    if config.lowercase:
        text = text.respelled(str.lower)
    reports = []
    for path, model in zip(config.model, load_models(config.model, config), strict=True):
        if len(config.model) > 1:
            print(path)
        reports.append({"model": str(path), **show_perplexity(model, text)})
    return reports[0] if len(reports) == 1 else {"models": reports}


def show_perplexity(model: "LanguageModel", text: "Text") -> Figures:
    report = model.perplexity(text)
    weights = dict(zip(report.members, model.mixture.weights, strict=True))
    rows = [(name, f"{weights[name]:.3f}", *perplexity) for name, perplexity in report.members.items()]
    if len(rows) > 1:
        rows.append(("mixture", "1.000", *report.mixture))
    print(f"{report.sentences} sentences, {report.words} words with </s>, {report.unknown_words} unknown")
    print_table(("perplexity", "weight", "without unknown", "with unknown"), rows)
    members = {name: {"weight": weights[name], **report.members[name]._asdict()} for name in weights}
    return report._asdict() | {"mixture": report.mixture._asdict(), "members": members}

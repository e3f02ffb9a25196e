"""What `cslm run` shows: its tables on the terminal, and its settings on the page."""

from dataclasses import asdict, fields
from operator import attrgetter
from typing import TYPE_CHECKING

from cslm.training.recipe import Recipe
from rescoring.cli.commands.evaluate import TranscriptKeys
from rescoring.cli.commands.tune import TuningKeys
from rescoring.cli.config import ReadingKeys, ReferenceKeys, UnitKeys
from rescoring.cli.display import print_table

if TYPE_CHECKING:
    from rescoring.cli.commands.run import Config
    from rescoring.cli.commands.train import Trained
    from rescoring.metrics.metric import Metric
    from rescoring.reranking.comparison import Outcome

_FILE_KEYS = ("test.nbest", "test.refs", "dev.nbest", "dev.refs", "train.text")
_SOURCE_KEYS = ("train.source", "train.target", "dev.source", "test.source")


def shown_settings(config: "Config") -> dict[str, str]:
    """What a reader needs in order to compare the report's figures with others."""
    keys = [*_FILE_KEYS, "replace", "members"]
    keys += [field.name for group in (UnitKeys, ReadingKeys) for field in fields(group)]
    if config.features:
        keys += ["features", "posterior_scale"]
    keys += _SOURCE_KEYS
    keys += [field.name for group in (TuningKeys, TranscriptKeys, ReferenceKeys) for field in fields(group)]
    values = {key: attrgetter(key)(config) for key in (*keys, "seed")}
    usual = asdict(Recipe.preset("default"))
    values |= {
        f"ensemble.{key}": str(value) for key, value in asdict(config.ensemble).items() if value != usual[key]
    }
    return {
        key: ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for key, value in values.items()
        if value is not None and value is not False
    }


def perplexity_line(trained: "Trained") -> str:
    found = trained.model.without_units.perplexity(trained.dev)
    line = f"dev perplexity {found.mixture.without_unknown:.2f}"
    backoff = found.members.get("backoff")
    return f"{line}, against the back-off model's {backoff.without_unknown:.2f}" if backoff else line


def show_outcome(outcome: "Outcome", metrics: "list[Metric]") -> None:
    """The scores of each part, and the gains of the last."""
    for part, judged in outcome.parts.items():
        (_, *header), rows = judged.table(metrics)
        print_table([part, *header], rows)
        print()
    for number, ((title, *header), rows) in enumerate(judged.gain_tables()):
        if number:
            print()
        print_table([f"{part}, {title}" if title else part, *header], rows)

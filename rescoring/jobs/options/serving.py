"""The options for reranking lists that a program holds as strings."""

from collections.abc import Mapping, Sequence
from typing import Any

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.options import MODELS_HELP, LoadOptions, Models
from cslm.runtime.options import at_least, option, redeclared
from cslm.text.units import UnitOptions
from rescoring.hotwords.options import HotWordOptions
from rescoring.metrics.conventions import ComparingOptions, ReferenceOptions
from rescoring.tuning.options import TuningOptions

_SCORERS_HELP = f"a function from strings to scores, a loaded model, {MODELS_HELP}"


class OpenRunOptions(UnitOptions, LoadOptions):
    """How a run's models are opened. A switch that is given wins over the one that the run settled."""

    model: Models | None = option(
        "in Python, any scoring functions that the run was made with, since it stores only their names",
        default=None,
    )
    context: int | None = option(
        "with run=, how many earlier sentences are read; by default, as in the run",
        default=None,
        check=at_least(0),
    )
    cascade: bool | None = option(
        "with run=, false lets costly models score every hypothesis; by default, as in the run", default=None
    )


class RerankerOptions(HotWordOptions, OpenRunOptions):
    run: FilePath = option("the folder that `run` wrote", kw_only=False)


class RerankStringsOptions(HotWordOptions, UnitOptions, LoadOptions):
    hypotheses: Sequence[Any] = option("one list: its texts, or pairs of a text and its score", kw_only=False)
    model: Models = option(_SCORERS_HELP, kw_only=False)
    scores: Sequence[float] | None = option("the first pass's score of each hypothesis", default=None)
    weights: Mapping[str, float] | None = option(
        "by feature, where one that is left out weighs 0; by default, all scores are added", default=None
    )
    source: str | None = option("the sentence that they translate, for a source-aware model", default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.weights, Mapping | None):
            raise InputError("weights: must map features to numbers, as the result of tune_strings does")


class TuneStringsOptions(TuningOptions, ComparingOptions, UnitOptions, LoadOptions):
    lists: Sequence[Sequence[Any]] = option("the hypotheses of each list", kw_only=False)
    refs: Sequence[str | Sequence[str]] = option("a reference for each list, or several", kw_only=False)
    model: Models = option(_SCORERS_HELP, kw_only=False)
    scores: Sequence[Sequence[float]] | None = option("the first pass's scores of each list", default=None)
    sources: Sequence[str] | None = option("the source of each list, for a source-aware model", default=None)
    check_references: bool = redeclared(ReferenceOptions, "check_references", default=True)

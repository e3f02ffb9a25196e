"""The options of the jobs on language models."""

from collections.abc import Sequence

from cslm.disk.files import FilePath, Files
from cslm.options import (
    MODELS_HELP,
    Corpora,
    IdOptions,
    JobOptions,
    LoadOptions,
    Models,
    Sentences,
    ShardOptions,
)
from cslm.runtime.options import REQUIRED, between, option
from cslm.text.units import UnitOptions
from cslm.training.options import TrainingOptions
from cslm.training.recipe import LONGEST_ORDER

TEXT_HELP = "tokenised, one sentence a line; or several corpora, [A,B]"
_SOURCE_HELP = "the lines that the text translates, for a source-aware model"


class TrainOptions(TrainingOptions, ShardOptions):
    train_text: Corpora = option(TEXT_HELP, kw_only=False)
    dev_text: Corpora = option(
        "held-out text for early stopping and the mixture's weights; or several, [A,B]", kw_only=False
    )
    out: FilePath = option("the model folder to write", kw_only=False)
    train_source: Corpora | None = option(
        "the lines that train.text translates, for networks that read them too", default=None
    )
    dev_source: Corpora | None = option("the lines that dev.text translates", default=None)


class EstimateOptions(UnitOptions, IdOptions):
    text: Corpora = option(TEXT_HELP, kw_only=False)
    out: FilePath = option("the ARPA file to write", kw_only=False)
    order: int = option("of the model", default=4, check=between(1, LONGEST_ORDER))


class MixOptions(UnitOptions, IdOptions, JobOptions):
    model: Files = option("model folders, ARPA files or KenLM binaries, [A,B]", kw_only=False)
    dev_text: Corpora | None = option(
        "held-out text, to which the weights are fitted; or several files, [A,B]", default=None, kw_only=False
    )
    out: FilePath = option("the model folder to write", default=REQUIRED, kw_only=False)
    dev_source: Corpora | None = option(_SOURCE_HELP, default=None)
    weights: Sequence[float] | None = option(
        "instead of dev.text, a weight for each model, as in [0.7,0.3]", default=None
    )


class OpenOptions(UnitOptions, LoadOptions):
    path: FilePath = option("a model folder, an ARPA file, a KenLM binary or hf:NAME", kw_only=False)


class MeasuringOptions(UnitOptions, LoadOptions, IdOptions, JobOptions):
    """What `perplexity` and `score` share."""

    model: Models = option(MODELS_HELP, kw_only=False)


class PerplexityOptions(MeasuringOptions):
    text: Corpora = option("tokenised, one sentence a line; several files are joined", kw_only=False)
    source: Corpora | None = option(_SOURCE_HELP, default=None)


class ScoreOptions(MeasuringOptions):
    text: Sentences = option("tokenised; every line gets a score, a blank one too", kw_only=False)
    source: Sentences | None = option(_SOURCE_HELP, default=None)

"""The options of the jobs on language models."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from cslm.disk.files import FilePath, Files
from cslm.errors import InputError
from cslm.options import (
    DEFAULT_MEMORY,
    MODELS_HELP,
    Corpora,
    IdOptions,
    JobOptions,
    LoadOptions,
    Models,
    Sentences,
    ShardOptions,
)
from cslm.runtime.options import REQUIRED, Options, at_least, between, must_be, option
from cslm.text.units import UnitOptions
from cslm.training.options import FineTuningOptions, Progress
from cslm.training.recipe import LONGEST_ORDER

TEXT_HELP = "the text to learn from: tokenised, one sentence a line; or several corpora, [A,B]"
_SOURCE_HELP = "the source sentences that the text translates, for a source-aware model"


class TrainOptions(FineTuningOptions, ShardOptions):
    train_text: Corpora = option(TEXT_HELP, kw_only=False)
    dev_text: Corpora = option(
        "held-out text for early stopping and the mixture's weights; or several, [A,B]", kw_only=False
    )
    out: FilePath = option("the model folder to write", kw_only=False)
    train_source: Corpora | None = option(
        "the source sentences that train.text translates, for source-aware networks", default=None
    )
    dev_source: Corpora | None = option("the source sentences that dev.text translates", default=None)


def _check_vocabulary(key: str, limit: int | FilePath) -> None:
    if isinstance(limit, bool) or (isinstance(limit, int) and limit < 1):
        raise InputError(f"{key}={limit}: must be a number of words, 1 or more, or a file of words")
    if not isinstance(limit, int | str | os.PathLike):
        raise InputError(f"{key}: takes a whole number or a file of words, not a {type(limit).__name__}")


class TableOptions(Options):
    bits: int | None = option(
        "quantise the values of a model folder's back-off tables to 8 or 16 bits, and print the error",
        default=None,
        check=must_be("8 or 16", lambda bits: bits in (8, 16)),
    )


class EstimateOptions(TableOptions, UnitOptions, IdOptions, JobOptions):
    text: Corpora = option(TEXT_HELP, kw_only=False)
    out: FilePath = option("an ARPA file; or, if the name has no suffix, a model folder", kw_only=False)
    order: int = option(
        "the length of the model's longest n-grams", default=4, check=between(1, LONGEST_ORDER)
    )
    prune: Sequence[int] | None = option(
        "for each order, drop the n-grams seen this often or less; [0,0,1] drops singletons from order 3 on",
        default=None,
    )
    vocabulary: int | FilePath | None = option(
        "keep only this many of the commonest words, or the words in a file",
        default=None,
        check=_check_vocabulary,
    )
    memory: int = option(
        "megabytes to work in; the rest goes to temporary files beside out=",
        default=DEFAULT_MEMORY,
        check=at_least(1),
    )
    progress: Progress | None = None  # a keyword, and no key

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bits and not self.writes_folder:
            raise InputError(
                f"bits={self.bits}: an ARPA file is not quantised; give out= a name with no suffix"
            )
        prune = self.prune or []
        if len(prune) > self.order:
            raise InputError(f"prune={prune}: has more thresholds than order={self.order}; give one an order")
        if any(lower > higher for lower, higher in pairwise([0, *prune])):
            raise InputError(
                f"prune={prune}: must start from 0 or more and never fall, since an n-gram needs its parts"
            )

    @property
    def writes_folder(self) -> bool:
        """What is already at `out` decides, and otherwise its name."""
        out = Path(os.path.expanduser(self.out))  # noqa: PTH111 - Path.expanduser raises for ~nobody-here
        return out.is_dir() or not (out.suffix or out.exists())


class MixOptions(TableOptions, UnitOptions, IdOptions, JobOptions):
    model: Files = option("model folders, ARPA files or KenLM binaries, [A,B]", kw_only=False)
    dev_text: Corpora | None = option(
        "held-out text, to which the mixture's weights are fitted; or several files, [A,B]",
        default=None,
        kw_only=False,
    )
    out: FilePath = option("the model folder to write", default=REQUIRED, kw_only=False)
    dev_source: Corpora | None = option(_SOURCE_HELP, default=None)
    weights: Sequence[float] | None = option(
        "instead of dev.text, a weight for each model, as in [0.7,0.3]", default=None
    )
    copy: bool = option("store ARPA files as tables, which open at once, instead of links", default=False)


class OpenOptions(UnitOptions, LoadOptions):
    path: FilePath = option("a model folder, an ARPA file, a KenLM binary or hf:NAME", kw_only=False)


class MeasuringOptions(UnitOptions, LoadOptions, IdOptions, JobOptions):
    """What `perplexity` and `score` share."""

    model: Models = option(MODELS_HELP, kw_only=False)


class PerplexityOptions(MeasuringOptions):
    text: Corpora = option("tokenised text, one sentence a line; several files are joined", kw_only=False)
    source: Corpora | None = option(_SOURCE_HELP, default=None)


class ScoreOptions(MeasuringOptions):
    text: Sentences = option("tokenised text; every line gets a score, a blank one too", kw_only=False)
    prose: bool = option("show a pretrained model capitals and a final mark", default=False)
    prompt: str | None = option("a text that a pretrained model reads before each line", default=None)
    source: Sentences | None = option(_SOURCE_HELP, default=None)

"""The options of the jobs on translation systems."""

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.options import (
    Corpora,
    JobOptions,
    LoadOptions,
    Model,
    Models,
    ReferenceSets,
    Sentences,
    ShardOptions,
)
from cslm.runtime.options import between, one_of, option, redeclared
from cslm.text.units import SpellingOptions
from rescoring.metrics.conventions import IgnoringOptions, UndecodedOptions
from rescoring.speech.options import LatticeOptions
from rescoring.translation.limits import MOST_HYPOTHESES, Limits
from rescoring.translation.recipe import SystemOptions
from rescoring.tuning.options import TuningOptions

_OWN_LIMIT = "; by default, the system's own"


class BuildOptions(
    SystemOptions, TuningOptions, IgnoringOptions, UndecodedOptions, LatticeOptions, JobOptions
):
    train_source: Corpora = option(
        "the source side of the bitext, one sentence a line; or several corpora, [A,B]", kw_only=False
    )
    train_target: Corpora = option("the translation of train.source, line by line", kw_only=False)
    dev_source: Sentences = option(
        "the source sentences to tune on; or lattices or confusion networks, to tune for those", kw_only=False
    )
    dev_refs: ReferenceSets = option("the translations of dev.source; or several files, [A,B]", kw_only=False)
    out: FilePath = option("the system folder to write", kw_only=False)
    second_dev_source: Sentences | None = option(
        "source sentences on which tuning continues after dev.source", default=None
    )
    second_dev_refs: ReferenceSets | None = option("the translations of second_dev.source", default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_both_or_neither("second_dev")


class TranslateOptions(LatticeOptions, SpellingOptions, LoadOptions, ShardOptions, JobOptions):
    system: FilePath = option("a folder that build wrote, or a phrase-based moses.ini", kw_only=False)
    source: Sentences = option(
        "one sentence a line, as raw as the system's training text; or lattices, or confusion networks",
        kw_only=False,
    )
    out: FilePath = option("a translation for each line", kw_only=False)
    model: Models | None = option(
        "a language model to add to the search, or several; it takes LM0's weight unless weights= is given",
        default=None,
    )
    hypotheses: int | None = option(
        f"write tokenised Moses n-best lists instead, of up to so many; the most is {MOST_HYPOTHESES}",
        default=None,
        check=between(1, MOST_HYPOTHESES),
    )
    distinct: bool = option("list each translation once, with its best derivation", default=False)
    weights: FilePath | None = option(
        "other weights for the system's features: a file that tune wrote, or a moses.ini", default=None
    )
    recase: bool = option(
        "restore case, with the model that build made beside a lower-cased system", default=False
    )
    case_model: Model | None = option(
        "a language model of cased text to restore case with, instead of the system's own", default=None
    )
    respell: bool = option(
        "bring the source into the system's case and tokenisation; refuse one that it hardly knows",
        default=True,
    )
    stack: int | None = redeclared(Limits, "stack", default=None, note=_OWN_LIMIT)
    table_limit: int | None = redeclared(Limits, "table_limit", default=None, note=_OWN_LIMIT)
    distortion_limit: int | None = redeclared(Limits, "distortion_limit", default=None, note=_OWN_LIMIT)
    jump_limit: int | None = redeclared(Limits, "jump_limit", default=None, note=_OWN_LIMIT)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hypotheses and (self.recase or self.case_model):
            raise InputError("n-best lists are not recased; rerank them, and give the best to `cslm recase`")


class TokenizeOptions(JobOptions):
    system: FilePath = option("a folder that build wrote", kw_only=False)
    text: Sentences = option("one sentence a line", kw_only=False)
    out: FilePath = option("a file for the words, a sentence a line", kw_only=False)
    side: str = option(
        "which of the system's tokenisers to use: target or source",
        default="target",
        check=one_of(("source", "target")),
    )
    undo: bool = option("join the words into readable text, as translate does", default=False)


class ConvertOptions(JobOptions):
    system: FilePath = option("a phrase-based moses.ini, or a system folder", kw_only=False)
    out: FilePath = option("a folder for the converted system", kw_only=False)

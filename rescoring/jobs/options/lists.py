"""The options of the jobs on n-best lists."""

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.jobs.options import TEXT_HELP
from cslm.options import (
    MODELS_HELP,
    Corpora,
    IdOptions,
    InMemory,
    JobOptions,
    LoadOptions,
    Models,
    ReferenceSets,
    Sentences,
    ShardOptions,
)
from cslm.runtime.options import REQUIRED, IdleKeys, at_least, declared_keys, listed, one_of, option
from cslm.text.units import UnitOptions
from cslm.training.options import Progress, TrainingOptions
from rescoring.features.options import LodrOptions, ScoringOptions
from rescoring.hotwords.options import HotWordOptions, RunHotWordOptions
from rescoring.jobs.options.serving import OpenRunOptions
from rescoring.metrics.conventions import RESAMPLES, ComparingOptions, ReferenceOptions, UndecodedOptions
from rescoring.nbest.formats.catalogue import OUT_FORMATS
from rescoring.nbest.in_memory import Lists, PooledLists
from rescoring.nbest.options import FormatOptions, ReadingOptions
from rescoring.tuning.options import TuningOptions

# The keywords of the demo's run.
DEMO_FILES = {
    "train_text": "train.txt",
    "dev_nbest": "dev.nbest",
    "dev_refs": "dev.txt",
    "test_nbest": "test.nbest",
    "test_refs": "test.txt",
    "out": "run",
}
DEMO_SETTINGS = {"ensemble": "fast", "metric": "wer"}

MBR_METRICS = ("bleu", "wer", "cer", "mwer", "mper")

_KEYS_OF_LISTS = {
    "train": ("train.refs", "train.manifest", "corrections"),
    "dev": ("dev.refs", "dev.manifest", "dev.source"),
}
_LIST_HELP = "an n-best file or folder; - is standard input"
_SOURCE_HELP = "the source sentence of each list, one a line, for source-aware models and IBM Model 1"


class RescoreOptions(
    ScoringOptions, LodrOptions, UnitOptions, ReadingOptions, LoadOptions, IdOptions, ShardOptions, JobOptions
):
    nbest: Lists = option(_LIST_HELP, kw_only=False)
    model: Models | None = option(MODELS_HELP, default=None, kw_only=False)
    out: FilePath = option(
        "the list with its new features; - is standard output", default=REQUIRED, kw_only=False
    )
    out_format: str | None = option(
        f"the format to write: {' or '.join(OUT_FORMATS)}; by default, as the suffix of out= says, "
        "and else jsonl only if the input is",
        default=None,
        check=one_of(OUT_FORMATS),
    )
    source: Sentences | None = option(_SOURCE_HELP, default=None)
    train_source: Corpora | None = option(
        "the source side of a bitext, for IBM Model 1; or several files, [A,B]", default=None
    )
    train_target: Corpora | None = option("the translation of train.source, line by line", default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (listed(self.model) or self.features or self.lodr):
            raise InputError("rescore needs model= or features=, or there is nothing to add to the list")


class TuneOptions(TuningOptions, ComparingOptions, ReferenceOptions, ReadingOptions, JobOptions):
    nbest: PooledLists = option(
        "the dev list, usually rescored; or those of several decoder runs, oldest first, [A,B]", kw_only=False
    )
    refs: ReferenceSets | None = option(
        "a reference for each list, or several files, [A,B]; by default, those that the lists hold",
        default=None,
        kw_only=False,
    )
    out: FilePath = option("the weights to write, as JSON", default=REQUIRED, kw_only=False)
    init: FilePath | None = option("a weights file or a moses.ini to start from", default=None)


class RerankOptions(HotWordOptions, ReadingOptions, OpenRunOptions, JobOptions):
    idle_keys = (
        IdleKeys(
            ["model", "source", "context", "cascade", "unknown_mass", *declared_keys(UnitOptions)],
            lambda options: not options.run,
            "only a run's models take that; add run=, or give it to `cslm rescore` first",
            is_refused=True,
        ),
        IdleKeys(["mbr_scale", "mbr_metric"], lambda options: not options.mbr, "only mbr=true uses that"),
    )

    nbest: Lists = option(_LIST_HELP, kw_only=False)
    out: FilePath = option(
        "the best hypothesis of each sentence, one a line; - is standard output", kw_only=False
    )
    weights: FilePath | None = option(
        "a weights file from `cslm tune`, or a moses.ini; by default, the first pass decides", default=None
    )
    run: FilePath | None = option(
        "a folder from `cslm run`, whose models and weights are applied, instead of weights=", default=None
    )
    source: Sentences | None = option(_SOURCE_HELP, default=None)
    edits: FilePath | None = option(
        "a file that lists the words which corrections or hot words changed", default=None
    )
    mbr: bool = option(
        "choose the best expected BLEU or WER (minimum Bayes risk), not the highest score", default=False
    )
    mbr_scale: float = option(
        "with mbr=true, multiplies the scores before they become posteriors; higher is nearer to mbr=false",
        default=10.0,  # Moses's weights sum to 1, which leaves its totals too flat
        check=at_least(0.0),
    )
    mbr_metric: str | None = option(
        "with mbr=true, bleu or an error rate; by default, the run's, or else wer or cer for a recogniser",
        default=None,
        check=one_of(MBR_METRICS),
    )
    ids: bool | None = option(
        "start each line with its sentence id; by default, unless the ids are line numbers", default=None
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.run and self.weights:
            raise InputError(
                "give weights= or run=, not both; to change a run's weights, replace its weights.json"
            )


class EvaluateOptions(HotWordOptions, ComparingOptions, UndecodedOptions, JobOptions):
    hyp: Sentences = option("the output to score, one hypothesis a line", kw_only=False)
    refs: ReferenceSets = option("one reference a line; or several files, [A,B]", kw_only=False)
    baseline: Sentences | None = option(
        "another system's output for the same sentences, to test the difference from", default=None
    )
    hotwords: FilePath | InMemory | None = option(
        "words or phrases whose errors are counted apart, one a line; or a list for each utterance, by id",
        default=None,
    )
    resamples: int = option(
        "how many bootstrap samples of the sentences give the intervals and p-values",
        default=RESAMPLES,
        check=at_least(100),
    )


class RunOptions(
    RunHotWordOptions,
    ScoringOptions,
    LodrOptions,
    TrainingOptions,
    TuningOptions,
    ComparingOptions,
    ReferenceOptions,
    FormatOptions,
):
    model: Models | None = option(
        f"instead of training one from train.text, or beside that of train.nbest: {MODELS_HELP}", default=None
    )
    train_nbest: Lists | None = option(
        "n-best lists with references, from which a language model and corrections are learnt", default=None
    )
    train_refs: ReferenceSets | None = option(
        "the references of train.nbest; by default, those that the lists hold", default=None
    )
    train_manifest: FilePath | None = option("NeMo's manifest for train.nbest", default=None)
    corrections: bool | None = option(
        "learn the decoder's habitual mistakes, and add corrected hypotheses; by default, with train.nbest",
        default=None,
    )
    train_text: Corpora | None = option(TEXT_HELP, default=None)
    train_source: Corpora | None = option(
        "the source side of a bitext, for a source-aware model and IBM Model 1; or several, [A,B]",
        default=None,
    )
    train_target: Corpora | None = option(
        "the translation of train.source, line by line; by default, train.text", default=None
    )
    dev_nbest: Lists | None = option(
        "the n-best lists to tune the weights on; by default, held-out folds of train.nbest", default=None
    )
    dev_refs: ReferenceSets | None = option(
        "the references of dev.nbest, or several files, [A,B]; by default, those that the lists hold",
        default=None,
    )
    dev_text: Corpora | None = option(
        "held-out text for early stopping and the mixture's weights; by default, dev.refs", default=None
    )
    dev_source: Sentences | None = option(_SOURCE_HELP, default=None)
    dev_manifest: FilePath | None = option("NeMo's manifest for dev.nbest", default=None)
    test_nbest: Lists = option("the n-best lists to rerank")
    test_refs: ReferenceSets | None = option(
        "the references of test.nbest, which serve only to report its scores", default=None
    )
    test_source: Sentences | None = option(
        "the source sentences of test.nbest, like dev.source", default=None
    )
    test_manifest: FilePath | None = option("NeMo's manifest for test.nbest", default=None)
    out: FilePath = option("a folder for the model, the rescored lists, the weights and the best hypotheses")
    source_aware: bool = option("with train.source, also train networks that read the source", default=True)
    cascade: bool = option(
        "save time: rank by the cheap features first, and let costly models score only the hypotheses "
        "that can still win",
        default=False,
    )
    overwrite: bool = option(
        "replace an earlier run in out=, even if that deletes a model that this one does not remake",
        default=False,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dev_nbest is None and self.train_nbest is None:
            raise InputError("run needs dev.nbest= to tune on, or train.nbest= to learn from as well")
        if self.lodr and self.dev_nbest is None:
            raise InputError(
                "lodr= needs dev.nbest=, with lists that the recogniser has not learnt from; give it"
            )
        for part, keys in _KEYS_OF_LISTS.items():
            given = [
                key for key in keys if self.value_of(key) is not None and self.value_of(key) is not False
            ]
            if given and self.value_of(f"{part}.nbest") is None:
                raise InputError(f"{given[0]}= needs the lists of {part}.nbest=; give those, or leave it out")

    @property
    def trains_model(self) -> bool:
        return self.train_nbest is not None or bool(self.train_text and not listed(self.model))

    @property
    def trains_on_source(self) -> bool:
        return bool(self.source_aware and self.train_text and self.train_source and self.trains_model)


class DemoOptions(LoadOptions, JobOptions):
    out: FilePath | None = option("a folder in which to keep the samples and the results", default=None)
    progress: Progress | None = None

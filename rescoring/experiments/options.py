"""The options of an experiment."""

from typing import ClassVar

from cslm.disk.files import FilePath
from cslm.options import JobOptions, LoadOptions
from cslm.runtime.options import Names, PresetName, between, must_be, one_of, option, redeclared
from cslm.runtime.presets import preset_names
from cslm.training.options import EnsembleOptions
from rescoring.experiments.corpora import CorpusOptions
from rescoring.metrics.conventions import IgnoringOptions
from rescoring.translation.limits import MOST_HYPOTHESES
from rescoring.translation.recipe import SYSTEM_KINDS, SystemRecipe
from rescoring.tuning.options import TuningOptions

RESCORING, LATTICES, RESOURCES = "rescoring", "lattices", "resources"


class ExperimentOptions(
    SystemRecipe, TuningOptions, IgnoringOptions, EnsembleOptions, LoadOptions, JobOptions
):
    preset_groups: ClassVar[tuple[str, ...]] = ("setup", "data", "ensemble")

    data: CorpusOptions | PresetName = option(f"a corpus: {', '.join(preset_names('data'))}, or your own")
    out: FilePath = option(
        "a folder for every stage's output and for the tables; corpora and kinds may share it"
    )
    study: Names | None = option(
        "rescoring, the 2006 paper's; or the 2007 paper's lattices, punctuation or resources; "
        "or several, [A,B]; by default lattices if the corpus has them, or else rescoring",
        default=None,
        check=one_of((RESCORING, LATTICES, "punctuation", RESOURCES)),
    )
    kind: Names = option(
        "the kinds of system to build, or one of them", default=list(SYSTEM_KINDS), check=one_of(SYSTEM_KINDS)
    )
    source_aware: bool = option(
        "also train networks that read the source, for a column of their own", default=True
    )
    hypotheses: int = option(
        "the most hypotheses in each n-best list", default=1000, check=between(1, MOST_HYPOTHESES)
    )
    distinct: bool = option("list each translation once, with its best derivation", default=True)
    replace: str | None = option(
        "LM0, for the CSLM to take that feature's place",
        default=None,
        check=must_be("LM0, which is the systems' language model, or null", lambda name: name == "LM0"),
    )
    monotone_phrases: list[str] = option(
        "the source languages whose phrase system keeps the word order", default=[]
    )
    lowercase: bool = redeclared(SystemRecipe, "lowercase", default=True)
    tokenize: str | None = option("the tokeniser: moses or none; by default, data.tokenize", default=None)  # type: ignore[assignment]
    metric: str = redeclared(TuningOptions, "metric", default="bleu", note="; here, bleu as in the papers")
    ignore_case: bool = redeclared(IgnoringOptions, "ignore_case", default=False, note="; here, never")
    ignore_punctuation: bool = redeclared(
        IgnoringOptions, "ignore_punctuation", default=False, note="; here, never"
    )

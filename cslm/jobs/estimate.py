"""A back-off model alone, from text of any length to an ARPA file or a model folder."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cslm.arrays.strings import Strings
from cslm.backoff.arpa_writing import stream_arpa
from cslm.backoff.deferred import DeferredTable
from cslm.backoff.estimation import Estimate, Pruning, Workspace, estimate_corpus
from cslm.disk.checksums import MAPPED_SUFFIX
from cslm.disk.files import FilePath
from cslm.disk.links import Origin
from cslm.disk.manifest import MODEL_MANIFEST
from cslm.disk.outputs import is_written_in_place, output_file, output_folder, scratch_folder, unwritable
from cslm.errors import InputError
from cslm.interfaces import WordModel
from cslm.jobs.job import job
from cslm.jobs.options import EstimateOptions
from cslm.mixture.model import LanguageModel
from cslm.mixture.store import read_model, write_model
from cslm.mixture.unknown_words import log_share_from_unigrams
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announce
from cslm.runtime.figures import Figures
from cslm.text.corpus import Corpus, read_corpora
from cslm.text.sentences import Text
from cslm.text.training_units import training_units
from cslm.text.units import Units
from cslm.text.vocabulary import END, UNKNOWN

_STAGES = ("counting", "merging", "interpolating", "writing")
_BINARY_SUFFIXES = (".bin", ".binary", ".klm", ".trie")  # as KenLM's users name its binaries
_FEW_NGRAMS = 1 << 20  # a table of so many takes little time and memory


@job(EstimateOptions)
def estimate(options: EstimateOptions) -> LanguageModel:
    """Estimate a modified Kneser-Ney model of tokenised text, and save it as an ARPA file or a model folder.

    Switches such as `lowercase` prepare the text, and a folder records them. Returns the model, whose
    `figures` count the text and the n-grams. A large one stays on the disk until it is used.
    """
    model = _to_folder(options) if options.writes_folder else _to_arpa(options)
    is_pipe = not (Path(options.out).is_file() or Path(options.out).is_dir())
    if Path(options.out).suffix in _BINARY_SUFFIXES and not options.writes_folder:
        announce(
            f"{options.out}: is written as ARPA text, not as a KenLM binary; "
            "an out= with no suffix makes a model folder, which opens at once"
        )
    return replace(model, origin=None if is_pipe else Origin(options.out))


def _to_folder(options: EstimateOptions) -> LanguageModel:
    with scratch_folder(options.out) as scratch, output_folder(options.out, _is_estimate) as folder:
        ngrams, units, figures = _estimated(options, scratch)
        _report(options, "writing", 0)
        # Unless it is to be quantised, the table is built where it stays.
        path = (scratch if options.bits else folder) / f"backoff{MAPPED_SUFFIX}"
        table = ngrams.mapped_table(path, options.memory)
        write_model(_model_of(table, ngrams, units), folder, {"estimated": figures}, options.bits)
        del table  # on NFS, an open file keeps its folder from being removed
        _report(options, "writing", 1)
    return replace(read_model(Path(options.out), Compute.choose("cpu", options.threads)), figures=figures)


def _to_arpa(options: EstimateOptions) -> LanguageModel:
    """An ARPA file cannot hold the spelling switches, so a folder or run that links to it records them."""
    _check_not_meant_as_folder(Path(options.out))
    with scratch_folder(options.out) as scratch, output_file(options.out) as file:
        ngrams, units, figures = _estimated(options, scratch)
        stream_arpa(ngrams, file, options.threads, partial(_report, options, "writing"))
    is_small = sum(ngrams.counts) <= _FEW_NGRAMS
    table = ngrams.table() if is_small else DeferredTable(ngrams.vocabulary, ngrams.order, ngrams.table)
    return replace(_model_of(table, ngrams, units), figures=figures)


def _check_not_meant_as_folder(out: Path) -> None:
    """A name without a suffix asks for a folder, so a file there is replaced only if it is empty or ARPA."""
    if out.suffix or is_written_in_place(out):
        return
    try:
        with out.open("rb") as file:  # not through `read_blocks`, which would make it an input
            beginning = file.read(1 << 10).lstrip()
    except OSError as error:
        raise unwritable(out, error) from None
    if beginning and not beginning.startswith(b"\\data\\"):
        raise InputError(
            f"{out}: exists and is no ARPA file; name a new folder, or a file that ends in .arpa"
        )


def _model_of(table: WordModel, ngrams: Estimate, units: Units) -> LanguageModel:
    """The model that scores as the ARPA file of these `ngrams` does, even if their text holds <unk>."""
    share = log_share_from_unigrams(ngrams.levels()[0].log_probs[:])
    return replace(LanguageModel.of(table, units), unknown_log_share=share)


def _estimated(options: EstimateOptions, scratch: Path) -> tuple[Estimate, Units, Figures]:
    """The model's n-grams, the switches under which it has read the text, and the job's figures."""
    corpora = read_corpora(options.text, scratch, has_ids=options.ids)
    keys = training_units(Units.from_options(options), [each.sample() for each in corpora])
    corpus = Corpus.join(corpora).in_units(keys)
    del corpora  # each has a vocabulary
    # The n-grams' files have no names, and may outlive the scratch folder.
    space = Workspace.within(options.memory, options.threads, scratch.parent, corpus, options.order)
    space = replace(space, progress=partial(_report, options))
    pruning = Pruning(options.prune or (), _allowed_words(options.vocabulary, corpus, keys))
    ngrams = estimate_corpus(corpus, options.order, space, pruning)
    figures = {"sentences": len(corpus), "words": corpus.words, "ngrams": ngrams.counts}
    return ngrams, Units.of(keys.switches_on), figures


def _allowed_words(limit: int | FilePath | None, corpus: Corpus, units: Units) -> np.ndarray | None:
    """A mask of the corpus's vocabulary, for a value of `vocabulary=`."""
    if limit is None:
        return None
    if isinstance(limit, int):
        listed = corpus.by_frequency(limit).vocabulary
    else:
        listed = units.applied(Text.of(Strings.read(limit))).vocabulary
    is_allowed = listed.ids(corpus.vocabulary.words) != UNKNOWN
    if not (isinstance(limit, int) or is_allowed[END + 1 :].any()):
        raise InputError(f"vocabulary={limit}: has none of the text's words; check its case and its language")
    return is_allowed


def _report(options: EstimateOptions, stage: str, share_done: float) -> None:
    if options.progress:
        options.progress("estimate", (_STAGES.index(stage) + share_done) / len(_STAGES), stage)


def _is_estimate(folder: Path) -> bool:
    """Only an earlier estimate may be replaced: trained networks would take far longer to make again."""
    is_model = MODEL_MANIFEST.lists_all_of(folder)
    return is_model and "estimated" in MODEL_MANIFEST.parsed(folder).get("notes", ())

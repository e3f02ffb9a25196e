"""The lists of a run, and the corrections that it learns from those of `train.nbest`."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.runtime.decisions import announce
from cslm.scorers.loading import open_scorers
from cslm.text.units import Units
from rescoring.corrections.corrector import Corrector
from rescoring.jobs.options.lists import RunOptions
from rescoring.metrics.conventions import Conventions, ReferenceOptions
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.proposals import Proposer
from rescoring.reranking.leaks import LeakCheck
from rescoring.reranking.memorising import check_models_are_new_to
from rescoring.reranking.parts import ListFiles, Parts, read_parts
from rescoring.reranking.training_lists import FOLDS, TrainingLists

_log = logging.getLogger(__name__)


class RunLists(NamedTuple):
    parts: Parts  # without dev lists, its dev is the training lists
    training: TrainingLists | None
    leaks: LeakCheck  # of the references that no model may learn from


def read_lists(options: RunOptions) -> RunLists:
    """Read and check all the lists and their references."""
    files = {
        part: ListFiles(
            options.value_of(f"{part}.nbest"),
            options.value_of(f"{part}.refs"),
            ReadingSettings.from_options(options, manifest=options.value_of(f"{part}.manifest")),
        )
        for part in ("dev", "train", "test")
        if options.value_of(f"{part}.nbest") is not None
    }
    lists, references = read_parts(files, ReferenceOptions.from_options(options))
    nbest, transcripts = lists.pop("train", None), references.pop("train", None)
    leaks = LeakCheck(references, options.keep_references)
    if nbest is None or transcripts is None:
        return RunLists(Parts(lists, references), None, leaks)
    training = TrainingLists.of(nbest, transcripts, lists, leaks)
    if "dev" not in lists:
        if training.folds is None:
            raise InputError(f"{training.shortage}; give more, or lists to tune on as dev.nbest=")
        announce(
            f"there is no dev.nbest, so dev is the {len(training.references)} training lists, in {FOLDS} "
            "folds: each is scored only by what was learnt without it"
        )
        lists, references = {"dev": training.nbest} | lists, {"dev": training.references} | references
    elif training.folds is None and options.corrections:
        raise InputError(f"{training.shortage}; give more, or corrections=false")
    elif training.folds is None and options.corrections is None:
        announce(f"{training.shortage}, so no corrections are learnt")
    return RunLists(Parts(lists, references), training, leaks)


def check_given_models(options: RunOptions, lists: RunLists, models: Sequence[SentenceScorer]) -> None:
    """Where dev is the training lists, no model from outside the run may have learnt their references."""
    if lists.training and options.dev_nbest is None and not options.keep_references:
        starts = open_scorers([path for path in (options.backoff, options.init) if path], options)
        test, keys = lists.parts.lists["test"], Units.from_options(options)
        check_models_are_new_to(lists.training, test, [*models, *starts], keys)


def learnt_corrections(
    options: RunOptions, training: TrainingLists | None, conventions: Conventions
) -> tuple[Corrector | None, dict[str, Proposer]]:
    """The corrections, if any are to be learnt, and what applies them to each part's lists."""
    if training is None or training.folds is None or options.corrections is False:
        return None, {}
    from rescoring.corrections.learning import learn

    _log.info("learning corrections from %d lists", len(training.references))
    learnt = learn(training.nbest, training.references, training.folds, conventions, options.seed)
    if learnt is None:
        announce("the training lists offer next to nothing to change, so corrections are left out")
        return None, {}
    corrector, held_out = learnt
    # Where dev is the training lists, learning has corrected each of them already, without its own fold.
    for_dev: Proposer = corrector if options.dev_nbest else lambda _: held_out
    return corrector, {"dev": for_dev, "test": corrector}

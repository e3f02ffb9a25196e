"""The whole experiment in one call: train or open models, rescore, tune on dev, rerank, and compare."""

from contextlib import ExitStack
from functools import partial

from cslm.disk.outputs import output_folder, scratch_folder
from cslm.jobs.job import job
from cslm.runtime.decisions import announce, recorded_decisions
from cslm.runtime.figures import Figures, Result
from cslm.runtime.options import declared_keys, listed
from rescoring.corrections.store import write_corrections
from rescoring.features.lodr import LODR
from rescoring.features.scoring import FeatureSettings
from rescoring.jobs import run_training
from rescoring.jobs.options.lists import RunOptions
from rescoring.jobs.run_inputs import RunInputs, read_inputs
from rescoring.jobs.run_lists import learnt_corrections
from rescoring.metrics.catalogue import all_metrics, metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.evaluation import signatures
from rescoring.nbest.proposals import Edit, Proposer
from rescoring.report.page import Report
from rescoring.report.systems import RESCORED
from rescoring.reranking import run_folder
from rescoring.reranking.comparison import Comparison, Outcome
from rescoring.reranking.earlier_run import may_replace
from rescoring.reranking.rescorer import Fold, Rescorer
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import Weights

# The page shows these keys, and any other that is given and may change the figures.
_ALWAYS_SHOWN = ("method", "restarts", "seed")
_NEVER_SHOWN = ("model", "ensemble", "out", "report", "overwrite", "device", "threads", "memory", "logger")


class RunResult(Result):
    """The scores of the `first_pass`, the `control`, the `rescored` system and the `oracle`, by metric."""

    dev: Figures  # as in `result.dev["rescored"]["wer"]`
    test: Figures  # the same, if test has references
    metric: str  # the one that was tuned for
    decisions: list[str]  # what the run worked out for itself
    best: dict[str, str]  # the chosen text of each test sentence, by its id
    corrections: bool  # with training lists: whether learnt corrections are applied
    edits: dict[str, tuple[Edit, ...]]  # how each choice that was not in its list was made, by its id
    cascade: Figures  # with one: the share `scored` of each part, and its `cost` on a sample of dev
    page: Report  # all that report.html shows


@job(RunOptions)
def run(options: RunOptions) -> RunResult:
    """Rescore dev and test, tune on dev, rerank both, and compare the result with a control.

    The models are those of `model`, or are trained on `train_text`. The lists of `train_nbest` and their
    references train a model and corrections, and without `dev_nbest` their held-out folds are dev. The folder
    `out` keeps all that `Reranker.load` needs to choose in the same way among new hypotheses, and a report.
    """
    scoring, conventions = FeatureSettings.from_options(options), Conventions.from_options(options)
    run_training.check_source_of_models(options, scoring)
    metric_named(options.metric, conventions)  # so that a wrong name does not wait for the lists to be read
    trained_from = run_training.fingerprint(options)
    is_replaceable = partial(may_replace, trained_from=trained_from, overwrite=options.overwrite)
    with (
        recorded_decisions() as decisions,
        ExitStack() as checkpoints,
        output_folder(options.out, is_replaceable) as folder,
    ):
        inputs = read_inputs(options, scoring, conventions, folder)
        (parts, _, leaks), target = inputs.lists, inputs.target
        options.announce_idle_keys()
        with scratch_folder(options.out) as scratch:
            plans = run_training.plans(options, inputs.lists, inputs.sources, target.conventions, scratch)
            own = run_training.own_models(plans, folder, checkpoints)
        corrector, corrections = learnt_corrections(options, inputs.lists.training, target.conventions)

        tuner, metrics = Tuner(target, WeightSearch.from_options(options)), all_metrics(target.conventions)
        comparison = Comparison(parts, tuner, metrics, inputs.hotwords, leaks.seen, folder)
        outcome = comparison.run(_rescorer(inputs, scoring, own, corrections), options.cascade)
        if inputs.lodr:
            _tell_if_added(outcome.weights[RESCORED])

        inputs.hotwords.write(folder)
        if corrector and outcome.rescorer.corrections:
            write_corrections(corrector, folder)
        page = Report(
            _shown_settings(options, inputs),
            metrics,
            target,
            outcome.parts,
            inputs.infos + own.infos,
            outcome.weights,
            decisions,
            outcome.cascade,
        )
        settings, dev, source = (
            _stored_settings(options, inputs, outcome),
            parts.lists["dev"],
            inputs.sources.get("dev"),
        )
        figures = run_folder.finish(folder, inputs.origins, settings, dev, page, trained_from, source)
    return _result(figures, inputs, outcome, page)


def _rescorer(
    inputs: RunInputs, scoring: FeatureSettings, own: run_training.OwnModels, corrections: dict[str, Proposer]
) -> Rescorer:
    given = [model.remembering() for model in inputs.models]
    return Rescorer(
        [*given, *own.models, *inputs.lodr],
        {"dev": scoring},
        inputs.sources,
        corrections,
        inputs.hotwords.proposers,
        [Fold(held_out, [*given, stand_in]) for held_out, stand_in in own.stand_ins],
        inputs.earlier,
        {part: inputs.hotwords.untuned(part) for part in inputs.lists.parts.lists},
    )


def _tell_if_added(weights: Weights) -> None:
    if [row for name, row in weights.dense.items() if name.rstrip("0123456789") == LODR][-1][0] > 0:
        announce("lodr: dev gains by adding the model of these transcripts, so it is not subtracted")


def _shown_settings(options: RunOptions, inputs: RunInputs) -> dict[str, str]:
    shown = {
        key: ", ".join(map(str, listed(options.value_of(key))))
        for key, declared in declared_keys(RunOptions).items()
        if key in _ALWAYS_SHOWN
        or (key not in _NEVER_SHOWN and options.value_of(key) != declared.metadata["default"])
    }
    signature = inputs.target.signature(inputs.lists.parts.last_references)
    return shown | {"metric": inputs.target.name, "signature": signature}


def _stored_settings(options: RunOptions, inputs: RunInputs, outcome: Outcome) -> run_folder.RunSettings:
    return run_folder.RunSettings(
        outcome.rescorer.scorings["dev"],
        inputs.lists.parts.reading,
        options.unknown_mass,
        options.ids,
        outcome.rescorer.scorings["test"].matchings,
        outcome.rescorer.cascade,
        bool(inputs.lodr),
    )


def _result(figures: Figures, inputs: RunInputs, outcome: Outcome, page: Report) -> RunResult:
    if outcome.cascade:
        figures["cascade"] = outcome.cascade.figures()
    if inputs.lists.training:
        figures["corrections"] = bool(outcome.rescorer.corrections)
    figures |= {"metric": inputs.target.name, "decisions": list(page.decisions)}
    figures |= signatures(inputs.lists.parts.last_references, inputs.target.conventions)
    return RunResult(figures, best=outcome.best, edits=outcome.edits, page=page)

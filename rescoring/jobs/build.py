"""From a bitext to a tuned system in a folder."""

from cslm.disk.outputs import output_folder
from cslm.jobs.job import job
from cslm.options import LoadOptions
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Figures, Result
from cslm.runtime.stopwatch import Stopwatch
from rescoring.jobs.options.translation import BuildOptions
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions, IgnoringOptions
from rescoring.speech.reading import UtteranceReader
from rescoring.translation.corpus import corpus_files
from rescoring.translation.dev_sets import DevSet, read_dev_set, tuning_conventions
from rescoring.translation.store import may_replace_system, write_system, write_tuple_texts
from rescoring.translation.training import SystemTrainer
from rescoring.translation.tuning_effort import TuningEffort
from rescoring.translation.tuning_loop import TuningLoop
from rescoring.tuning.search import WeightSearch


class BuildResult(Result):
    pairs: int  # of sentences, that the system learnt from
    skipped: int
    entries: dict[str, int]  # of each table
    distortion_limit: int
    metric: str
    dev: Figures  # the `tuned` score, and each of the `rounds`
    second_dev: Figures  # the same, if there is such a set


@job(BuildOptions)
def build(options: BuildOptions) -> BuildResult:
    """Train a translation system, tune it on dev, and write its folder."""
    metric_named(options.metric)  # a wrong name stops before any work
    corpora, watch = corpus_files(options.train_source, options.train_target, options), Stopwatch()
    with output_folder(options.out, may_replace_system) as folder:
        with announced_on_success():
            trainer = SystemTrainer(corpora, options)
            dev_sets = _dev_sets(options, trainer)
        system, tuples, sample, figures, dev_sets = trainer.train(
            dev_sets, LoadOptions.from_options(options), watch
        )
        if options.respell:  # without any round of tuning, a source of unknown words does no harm
            dev_sets = {
                name: dev.respelled(system, options.iterations != 0) for name, dev in dev_sets.items()
            }

        keys = Conventions.from_options(IgnoringOptions.from_options(options))
        conventions = tuning_conventions(keys, dev_sets.values(), sample, options.tokenize != "none")
        metric = metric_named(options.metric, conventions)
        figures["metric"] = metric.name
        for name, dev in dev_sets.items():
            loop = TuningLoop(metric, WeightSearch.from_options(options), TuningEffort.of(options, dev))
            system, figures[name] = watch.timed("tune", loop.run)(system, dev)

        if tuples is not None:
            write_tuple_texts(tuples, folder)
        notes = {"kind": options.kind, "settings": options.settings(options.kind), "seed": options.seed}
        write_system(system, folder, notes | figures)
    return BuildResult(figures | {"seconds": watch.seconds})


def _dev_sets(options: BuildOptions, trainer: SystemTrainer) -> dict[str, DevSet]:
    files = {"dev": (options.dev_source, options.dev_refs)}
    if options.second_dev_source and options.second_dev_refs:
        files["second_dev"] = options.second_dev_source, options.second_dev_refs
    tokenizers, reader = (trainer.source, trainer.target), UtteranceReader.from_options(options)
    ignore = options.ignore_undecoded
    return {name: read_dev_set(*paths, tokenizers, reader, ignore) for name, paths in files.items()}

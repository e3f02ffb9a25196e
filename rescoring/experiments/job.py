"""The public function that reproduces the papers' tables."""

from pathlib import Path

from cslm.jobs.job import job
from cslm.runtime.figures import Result
from cslm.runtime.options import listed
from rescoring.experiments import folder
from rescoring.experiments.options import LATTICES, RESCORING, RESOURCES, ExperimentOptions
from rescoring.experiments.pipeline import Pipeline
from rescoring.experiments.plan import Plan
from rescoring.experiments.studies import run_study
from rescoring.experiments.tables import tables_as_text


class ExperimentResult(Result):
    """It has an entry for each kind of system, and for each of the 2007 paper's studies."""

    seconds: dict[str, float]  # of the stages that were not up to date
    tables: str  # the same figures, as plain text
    files: list[Path]  # the page and the text file with the tables of all the folder's corpora


@job(ExperimentOptions)
def experiment(options: ExperimentOptions) -> ExperimentResult:
    """Make the papers' tables for a corpus. Each stage is kept in `out`, and is redone only if it is stale.

    `setup="paper"` takes the 2006 paper's settings.
    """
    plan, corpus, out = Plan(options), options.data, Path(options.out)
    studies = list(dict.fromkeys(listed(options.study or (LATTICES if corpus.lattices else RESCORING))))
    # A missing file is refused before any work.
    corpus.check()
    if LATTICES in studies:
        corpus.held_out(corpus.lattices)
        corpus.held_out(corpus.oracle)
    for name in corpus.other_text + corpus.counted_text if RESOURCES in studies else ():
        corpus.other_file(name)
    folder.claim(out)
    pipeline, results = Pipeline(plan, out / corpus.name, corpus.files(out / corpus.name / "corpus")), {}
    for kind in dict.fromkeys(listed(options.kind)) if RESCORING in studies else ():
        results[kind] = pipeline.result(kind)
        folder.publish(out, results[kind])
    for study in (study for study in studies if study != RESCORING):
        results[study] = run_study(study, pipeline)
        folder.publish(out, results[study])
    return ExperimentResult(
        results | {"seconds": pipeline.stages.seconds},
        tables=tables_as_text(list(results.values())),
        files=[out / folder.TABLES_PAGE, out / folder.TABLES_TEXT],
    )

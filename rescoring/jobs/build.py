"""From a bitext to a tuned system in a folder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, Files, paths_of
from cslm.disk.outputs import output_folder
from cslm.errors import InputError
from cslm.jobs.job import job
from cslm.options import LoadOptions
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Figures, Result
from cslm.runtime.stopwatch import Stopwatch
from cslm.scorers.loading import open_word_model
from cslm.text.units import Units
from rescoring.jobs.options.translation import BuildOptions
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions, IgnoringOptions
from rescoring.metrics.references import References
from rescoring.metrics.settling import settle
from rescoring.speech.punctuation import marks_are_attached
from rescoring.speech.reading import UtteranceReader
from rescoring.translation.corpus import CorpusFiles, corpus_files
from rescoring.translation.dev_sets import read_dev_set
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.source import respelled_source
from rescoring.translation.store import SYSTEM_MANIFEST, write_system, write_tuple_texts
from rescoring.translation.system import System
from rescoring.translation.training import Materials, train_system
from rescoring.translation.tuning_loop import DevSet, TuningLoop
from rescoring.tuning.search import Search


class BuildResult(Result):
    pairs: int  # of sentences, that the system learnt from
    skipped: int
    entries: dict[str, int]  # of each table
    metric: str
    dev: Figures  # the `tuned` score, and each of the `rounds`
    second_dev: Figures  # the same, if there is such a set


@job(BuildOptions)
def build(options: BuildOptions) -> BuildResult:
    """Train a translation system, tune it on dev, and write its folder."""
    recipe, reader = SystemRecipe.from_options(options), UtteranceReader.from_options(options)
    metric_named(options.metric)  # a wrong name stops before any work

    corpora = corpus_files(
        options.train_source, options.train_target, options.train_alignment or (), options.train_tags or ()
    )
    for source, refs in _both_or_neither("added", options.added_source, options.added_refs):
        corpora += [CorpusFiles(source, path) for path in refs]
    switch = None if options.respell else False
    materials = Materials(
        corpora,
        paths_of(options.lm_text or ()),
        paths_of(options.extra_tables or ()),
        paths_of(options.extra_models or ()),
        paths_of(options.word_maps or ()),
        paths_of(options.lowercase_models or ()),
        options.ids,
        Units(lowercase=switch, uppercase=switch, unescape=switch, allow_unknown=options.allow_unknown),
    )
    materials.check(options.kind)
    dev_files = [
        (options.dev_source, options.dev_refs),
        *_both_or_neither("second_dev", options.second_dev_source, options.second_dev_refs),
    ]

    watch = Stopwatch()
    with output_folder(options.out, SYSTEM_MANIFEST.lists_all_of) as folder:
        with announced_on_success():
            tokenizers = materials.tokenizers(recipe)
            dev_sets = [
                read_dev_set(*files, tokenizers, reader, options.ignore_undecoded) for files in dev_files
            ]
        opened = partial(open_word_model, options=LoadOptions.from_options(options))
        system, tuples, sample, figures = train_system(
            options.kind, materials, recipe, tokenizers, opened, options.threads, watch
        )
        if options.respell:
            dev_sets = _respelled(dev_sets, [source for source, _ in dev_files], system, recipe)
        keys = Conventions.from_options(IgnoringOptions.from_options(options))
        target = metric_named(options.metric, _conventions(keys, recipe, sample, dev_sets))
        loop = TuningLoop(target, Search.from_options(options), recipe.iterations, recipe.tuning_hypotheses)
        system, rounds = watch.timed("tune", _tuned)(system, loop, dev_sets)
        figures |= {"metric": target.name, **rounds}
        if tuples is not None:
            write_tuple_texts(tuples, folder)
        write_system(
            system,
            folder,
            {
                "kind": options.kind,
                "settings": recipe.settings(options.kind),
                "seed": options.seed,
                **figures,
            },
        )
    return BuildResult(figures | {"seconds": watch.seconds})


def _respelled(
    dev_sets: list[DevSet], paths: list[FilePath], system: System, recipe: SystemRecipe
) -> list[DevSet]:
    """With their sources in the system's own words. One that is never decoded is not refused."""
    return [
        dev._replace(source=respelled_source(dev.source, system, path, may_refuse=recipe.iterations > 0))
        for dev, path in zip(dev_sets, paths, strict=True)
    ]


def _tuned(system: System, loop: TuningLoop, dev_sets: list[DevSet]) -> tuple[System, Figures]:
    """On each dev set in turn."""
    figures = {}
    for part, dev in zip(("dev", "second_dev"), dev_sets, strict=False):
        system, rounds = loop.run(system, dev)
        figures[part] = {"tuned": loop.best(rounds), "rounds": rounds}
    return system, figures


def _conventions(
    keys: Conventions, recipe: SystemRecipe, sample: Strings, dev_sets: list[DevSet]
) -> Conventions:
    """A system writes as its target text is written, so a `sample` of that stands in for its output."""
    # build has no such keys.
    keys = replace(keys, ignore_noise=False, ignore_spaces=False, alternations=False)
    references = [References.of(dev.references) for dev in dev_sets]
    # One tokeniser splits both sides. Without one, the references may still be raw beside tokenised output.
    is_alike = recipe.tokenize != "none" or all(
        marks_are_attached(list(each.texts)) == marks_are_attached(list(sample)) for each in references
    )
    keys = replace(keys, tokenize="none", unescape=False) if is_alike else keys
    return settle(keys, *((sample, each) for each in references))


def _both_or_neither(
    group: str, source: FilePath | None, refs: Files | None
) -> list[tuple[FilePath, Sequence[FilePath]]]:
    if bool(source) != bool(refs):
        raise InputError(f"{group}.source= and {group}.refs= go together; give both, or neither")
    return [(source, paths_of(refs))] if source and refs else []

"""From a bitext to a tuned system in a folder."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, Files, paths_of
from cslm.disk.guard import guarded
from cslm.disk.outputs import output_folder
from cslm.errors import InputError, check_choice
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Figures
from cslm.runtime.stopwatch import Stopwatch
from cslm.scorers.loading import load_word_model
from cslm.text.units import Units
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.references import References
from rescoring.metrics.settling import settle
from rescoring.speech.punctuation import marks_are_attached
from rescoring.speech.reading import LatticeOptions
from rescoring.translation.corpus import CorpusFiles, corpus_files
from rescoring.translation.dev_sets import read_dev_set
from rescoring.translation.recipe import KINDS, SystemRecipe
from rescoring.translation.source import respelled_source
from rescoring.translation.store import SYSTEM_MANIFEST, write_system, write_tuple_texts
from rescoring.translation.system import System
from rescoring.translation.training import Materials, train_system
from rescoring.translation.tuning_loop import DevSet, TuningLoop
from rescoring.tuning.search import Search


@guarded
def build(
    train_source: Files,
    train_target: Files,
    dev_source: FilePath,
    dev_refs: Files,
    out: FilePath,
    *,
    kind: str = "phrase",
    train_alignment: Files | None = None,
    train_tags: Files | None = None,
    added_source: FilePath | None = None,
    added_refs: Files | None = None,
    second_dev_source: FilePath | None = None,
    second_dev_refs: Files | None = None,
    lm_text: Files | None = None,
    extra_tables: Files | None = None,
    extra_models: Files | None = None,
    word_maps: Files | None = None,
    lowercase_models: Files | None = None,
    metric: str | None = None,
    method: str = "mert",
    restarts: int = 20,
    stabilize: bool = True,
    ignore_case: bool | None = None,
    ignore_punctuation: bool | None = None,
    ignore_undecoded: bool = False,
    respell: bool = True,
    allow_unknown: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    **settings: Any,
) -> Figures:
    """Train a translation system, tune it on dev, and write its folder.

    `settings` are the keys of conf/shared/system.yaml, such as `stack`, and of hearing.yaml beside it.
    """
    check_choice("kind", kind, KINDS)
    hearing = LatticeOptions(**{key: settings.pop(key) for key in vars(LatticeOptions()) if key in settings})
    recipe = SystemRecipe.usual(**settings)
    recipe.check()
    search = Search(method, restarts, seed, threads, stabilize)
    metric_named(metric)  # a wrong name stops before any work

    corpora = corpus_files(train_source, train_target, train_alignment or (), train_tags or ())
    for source, refs in _both_or_neither("added", added_source, added_refs):
        corpora += [CorpusFiles(source, path) for path in refs]
    switch = None if respell else False
    materials = Materials(
        corpora,
        paths_of(lm_text or ()),
        paths_of(extra_tables or ()),
        paths_of(extra_models or ()),
        paths_of(word_maps or ()),
        paths_of(lowercase_models or ()),
        hearing.ids,
        Units(lowercase=switch, uppercase=switch, unescape=switch, allow_unknown=allow_unknown),
    )
    materials.check(kind)
    dev_files = [(dev_source, dev_refs), *_both_or_neither("second_dev", second_dev_source, second_dev_refs)]

    watch = Stopwatch()
    with output_folder(out, SYSTEM_MANIFEST.lists_all_of) as folder:
        with announced_on_success():
            tokenizers = materials.tokenizers(recipe)
            dev_sets = [read_dev_set(*files, tokenizers, hearing, ignore_undecoded) for files in dev_files]
        opened = partial(load_word_model, device=device, threads=threads)
        system, tuples, sample, figures = train_system(
            kind, materials, recipe, tokenizers, opened, threads, watch
        )
        if respell:
            dev_sets = _respelled(dev_sets, [source for source, _ in dev_files], system, recipe)
        keys = Conventions(ignore_case=ignore_case, ignore_punctuation=ignore_punctuation)
        target = metric_named(metric, _conventions(keys, recipe, sample, dev_sets))
        loop = TuningLoop(target, search, recipe.iterations, recipe.tuning_hypotheses)
        system, rounds = watch.timed("tune", _tuned)(system, loop, dev_sets)
        figures |= {"metric": target.name, **rounds}
        if tuples is not None:
            write_tuple_texts(tuples, folder)
        write_system(
            system, folder, {"kind": kind, "settings": recipe.settings(kind), "seed": seed, **figures}
        )
    return figures | {"seconds": watch.seconds}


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

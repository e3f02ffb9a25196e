"""From a bitext to a tuned system in a folder."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from cslm.disk.files import FilePath, Files, paths_of
from cslm.disk.outputs import output_folder
from cslm.errors import InputError, check_choice
from cslm.loading import load_word_model
from cslm.stopwatch import Stopwatch
from rescoring.figures import Figures
from rescoring.metrics import Conventions, metric_named
from rescoring.speech.reading import Hearing
from rescoring.translation.corpus import CorpusFiles, corpus_files
from rescoring.translation.recipe import KINDS, SystemRecipe
from rescoring.translation.store import SYSTEM_MANIFEST, write_system, write_tuple_texts
from rescoring.translation.training import Materials, train_system
from rescoring.translation.tuning_loop import DevSet, TuningLoop
from rescoring.tuning import Search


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
    metric: str = "bleu",
    method: str = "mert",
    restarts: int = 20,
    stabilize: bool = True,
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    **settings: Any,
) -> Figures:
    """Train a translation system, tune it on dev, and write its folder.

    `settings` are the keys of conf/shared/system.yaml, such as `stack`, and of hearing.yaml beside it.
    """
    check_choice("kind", kind, KINDS)
    hearing = Hearing(**{key: settings.pop(key) for key in vars(Hearing()) if key in settings})
    recipe = SystemRecipe.usual(**settings)
    recipe.check()
    search = Search(method, restarts, seed, threads, stabilize)
    target = metric_named(metric, Conventions("none", ignore_case, ignore_punctuation))
    loop = TuningLoop(target, search, recipe.iterations, recipe.tuning_hypotheses)

    corpora = corpus_files(train_source, train_target, train_alignment or (), train_tags or ())
    for source, refs in _both_or_neither("added", added_source, added_refs):
        corpora += [CorpusFiles(source, path) for path in refs]
    extras = lm_text, extra_tables, extra_models, word_maps, lowercase_models
    materials = Materials(corpora, *(paths_of(files or ()) for files in extras))
    materials.check(kind)
    dev_files = [(dev_source, dev_refs), *_both_or_neither("second_dev", second_dev_source, second_dev_refs)]

    watch = Stopwatch()
    with output_folder(out, SYSTEM_MANIFEST.lists_all_of) as folder:
        dev_sets = [DevSet.read(*files, materials.tokenizers(recipe), hearing) for files in dev_files]
        opened = partial(load_word_model, device=device, threads=threads)
        system, tuples, figures = train_system(kind, materials, recipe, opened, threads, watch)
        figures["metric"] = target.name
        for part, dev in zip(("dev", "second_dev"), dev_sets, strict=False):
            system, rounds = watch.timed("tune", loop.run)(system, dev)
            figures[part] = {"tuned": loop.best(rounds), "rounds": rounds}
        if tuples is not None:
            write_tuple_texts(tuples, folder)
        write_system(
            system, folder, {"kind": kind, "settings": recipe.settings(kind), "seed": seed, **figures}
        )
    return figures | {"seconds": watch.seconds}


def _both_or_neither(
    group: str, source: FilePath | None, refs: Files | None
) -> list[tuple[FilePath, Sequence[FilePath]]]:
    if bool(source) != bool(refs):
        raise InputError(f"{group}.source= and {group}.refs= go together; give both, or neither")
    return [(source, paths_of(refs))] if source and refs else []

"""Mixing finished models into a new model folder."""

import math
from dataclasses import replace
from pathlib import Path

from cslm.backoff.linked import LinkedBackoff, table_of
from cslm.disk.files import FilePath, paths_of
from cslm.disk.links import Origin
from cslm.disk.manifest import MODEL_MANIFEST
from cslm.disk.outputs import output_folder
from cslm.errors import InputError
from cslm.jobs.job import job
from cslm.jobs.options import MixOptions
from cslm.jobs.perplexity import perplexity_figures
from cslm.mixture.combining import Combination, Component, component_weights
from cslm.mixture.model import LanguageModel
from cslm.mixture.store import read_model, write_model
from cslm.runtime.compute import Compute
from cslm.runtime.options import listed
from cslm.scorers.loading import check_predicts_words, placed
from cslm.text.bitexts import read_texts
from cslm.text.sentences import Text
from cslm.text.units import Units


@job(MixOptions)
def mix(options: MixOptions) -> LanguageModel:
    """Save the mixture of model folders, ARPA files and KenLM binaries as the folder `out`.

    Each model gets the weight that makes `dev_text` likeliest, or its share of `weights`. The mixture records
    switches such as `lowercase`. Returns it; its `figures` hold the models' weights and any dev perplexity.
    """
    paths = {f"model{number}": path for number, path in enumerate(_checked_paths(options), 1)}
    compute = Compute.choose(options.devices[0], options.threads)
    with output_folder(options.out, _is_mixture) as folder:
        texts = read_texts(options.dev_text, options.dev_source, options.ids) if options.dev_text else None
        components = {name: Component(path, _opened(path, compute)) for name, path in paths.items()}
        combination = Combination(components, Units.from_options(options))
        dev = combination.matched(Text.join(texts)) if texts else None
        model = combination.mixed(dev or dict(zip(paths, options.weights or (), strict=True)))
        notes = {"mixed": {name: Path(path).name for name, path in paths.items()}}
        write_model(model, folder, notes, options.bits, _copies(model, options))
    if options.bits:  # so that the figures are those of the stored values
        model = read_model(Path(options.out), compute)
    model = placed(model, compute)
    measured = perplexity_figures(model, dev) if dev else {}
    return replace(
        model, origin=Origin(options.out), figures={"weights": component_weights(model), **measured}
    )


def _checked_paths(options: MixOptions) -> list[FilePath]:
    """The models to mix, once it is known that each can be, and that the weights are given in one way."""
    for model in listed(options.model):
        check_predicts_words(model)
    paths, weights = paths_of(options.model), options.weights
    if not paths:
        raise InputError("model=[]: name the models to mix")
    if bool(options.dev_text) == (weights is not None):
        raise InputError("mix either fits its weights on dev.text=, or takes weights=; give one of the two")
    if weights is not None and (
        len(weights) != len(paths) or not all(0 < each < math.inf for each in weights)
    ):
        raise InputError(
            f"weights={list(weights)}: give one weight above 0 for each of the {len(paths)} models"
        )
    return paths


def _copies(model: LanguageModel, options: MixOptions) -> bool:
    """Whether linked models are to be stored as tables. `bits` implies it, or it would miss their values."""
    members = model.mixture.members.values()
    binaries = [each for each in members if isinstance(each, LinkedBackoff) and not table_of(each)]
    if binaries and (options.copy or options.bits):
        raise InputError(
            f"{binaries[0].origin.name}: a KenLM binary does not list its n-grams, so it cannot be stored; "
            "give its ARPA file, or leave out copy= and bits="
        )
    return options.copy or bool(options.bits)


def _opened(path: FilePath, compute: Compute) -> LanguageModel:
    return (
        read_model(Path(path), compute)
        if Path(path).is_dir()
        else LanguageModel.of(LinkedBackoff(path, compute.threads))
    )


def _is_mixture(folder: Path) -> bool:
    """Only an earlier mixture may be replaced: mixing again is quick, but trained networks would be lost."""
    return MODEL_MANIFEST.lists_all_of(folder) and "mixed" in MODEL_MANIFEST.parsed(folder).get("notes", ())

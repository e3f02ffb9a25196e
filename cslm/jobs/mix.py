"""Interpolating finished models, whatever their orders and vocabularies, into a new model folder."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cslm.backoff.linked import LinkedBackoff
from cslm.disk.files import FilePath, Files, paths_of
from cslm.disk.manifest import MODEL_MANIFEST
from cslm.disk.outputs import output_folder
from cslm.disk.pretrained_files import is_causal
from cslm.errors import InputError
from cslm.jobs.job import job
from cslm.jobs.options import MixOptions
from cslm.jobs.perplexity import perplexity_figures
from cslm.mixture.interpolation import Mixture, em_weights
from cslm.mixture.model import LanguageModel
from cslm.mixture.store import read_model, write_model
from cslm.mixture.unknown_words import unknown_log_share
from cslm.runtime.compute import Compute
from cslm.scorers.loading import placed
from cslm.text.bitexts import read_texts
from cslm.text.matching import KnownWords, Matching
from cslm.text.sentences import Text
from cslm.text.strays import RARELY, some_words
from cslm.text.units import Units
from cslm.text.vocabulary import Vocabulary


@job(MixOptions)
def mix(options: MixOptions) -> LanguageModel:
    """Save the mixture of model folders, ARPA files and KenLM binaries as the folder `out`.

    Each model gets the weight that makes `dev_text` likeliest, or its share of `weights`. The mixture records
    switches such as `lowercase`. Returns it; its `figures` hold the models' weights and any dev perplexity.
    """
    paths, compute = paths_of(options.model), Compute.choose(options.devices[0], options.threads)
    dev_text, weights = options.dev_text, options.weights
    _check(paths, dev_text, weights)
    with output_folder(options.out, _is_mixture) as folder:
        text = Text.join(read_texts(dev_text, options.dev_source, options.ids)) if dev_text else None
        parts = {f"model{number}": _opened(path, compute) for number, path in enumerate(paths, 1)}
        keys = _shared_units(paths, list(parts.values()), Units.from_options(options))
        if not keys.allow_unknown:
            _check_cases(paths, list(parts.values()))
        known = _known_words(list(parts.values()))
        if text and known.source and not text.sources:
            raise InputError(
                "a source-aware model needs dev.source=; give the lines that dev.text translates"
            )
        if text:
            text = Matching.of_keys(keys).read(text, known, "dev.text")
        fit = text or dict(zip(parts, weights or (), strict=True))
        backward_fit = fit.right_to_left() if isinstance(fit, Text) else fit
        forward = {name: part.mixture for name, part in parts.items()}
        backward = {name: part.backward for name, part in parts.items() if part.backward}
        mixture = _interpolated(forward, fit)
        files = [each for each in mixture.members.values() if isinstance(each, LinkedBackoff)]
        shares = [unknown_log_share(each, len(mixture.vocabulary)) for each in files]
        mixed = LanguageModel(
            mixture,
            min(shares + [part.unknown_log_share for part in parts.values()]),
            backward=_interpolated(backward, backward_fit) if backward else None,
            source_words=known.source,
            units=Units.of(keys.switches_on),
        )
        write_model(
            mixed, folder, {"mixed": dict(zip(parts, (Path(path).name for path in paths), strict=True))}
        )
    mixed = placed(mixed, compute)
    measured = perplexity_figures(mixed, text) if text else {}
    return replace(mixed, figures={"weights": model_weights(mixed), **measured})


def model_weights(model: LanguageModel) -> list[float]:
    """Of each model that was mixed."""
    owners = [int(name.removeprefix("model").partition(".")[0]) - 1 for name in model.mixture.members]
    return np.bincount(owners, model.mixture.weights).tolist()


def _check(paths: Sequence[FilePath], dev: Files | None, weights: Sequence[float] | None) -> None:
    if not paths:
        raise InputError("model=[]: name the models to mix")
    if bool(dev) == (weights is not None):
        raise InputError("mix either fits its weights on dev.text=, or takes weights=; give one of the two")
    if weights is not None and (
        len(weights) != len(paths) or not all(0 < each < math.inf for each in weights)
    ):
        raise InputError(
            f"weights={list(weights)}: give one weight above 0 for each of the {len(paths)} models"
        )
    for path in filter(is_causal, paths):
        raise InputError(f"{path}: predicts subwords, so it cannot be mixed word by word; rescore with both")


def _opened(path: FilePath, compute: Compute) -> LanguageModel:
    return read_model(Path(path), compute) if Path(path).is_dir() else LanguageModel.of(LinkedBackoff(path))


def _check_cases(paths: Sequence[FilePath], models: Sequence[LanguageModel]) -> None:
    """A mixture shows all its members the same words, so one in another case would know none of them."""
    is_upper = {}
    for path, model in zip(paths, models, strict=True):
        sample = "".join(some_words(model.mixture.vocabulary))
        small, capitals = sum(map(str.islower, sample)), sum(map(str.isupper, sample))
        if 2 * (small + capitals) > len(sample):  # or its script has no case
            is_upper[path] = small < RARELY * capitals
    if len(set(is_upper.values())) > 1:
        raise InputError(
            f"{max(is_upper, key=is_upper.__getitem__)}: is in upper case, and "
            f"{min(is_upper, key=is_upper.__getitem__)} is not; rescore with both, or give allow_unknown=true"
        )


def _is_mixture(folder: Path) -> bool:
    """Mixing again is quick, but a trained model's networks would be lost."""
    return MODEL_MANIFEST.lists_all_of(folder) and "mixed" in MODEL_MANIFEST.parsed(folder).get("notes", ())


def _known_words(models: Sequence[LanguageModel]) -> KnownWords:
    sources = [word for model in models if model.source_words for word in model.source_words.words]
    target = Vocabulary(word for model in models for word in model.mixture.vocabulary.words)
    return KnownWords(target, Vocabulary(sources) if sources else None)


def _shared_units(paths: Sequence[FilePath], models: Sequence[LanguageModel], units: Units) -> Units:
    """A file records none, and so goes with any."""
    recorded = [
        (path, model.units | units) for path, model in zip(paths, models, strict=True) if Path(path).is_dir()
    ]
    for path, own in recorded:
        if differing := sorted(set(own.keys) ^ set(recorded[0][1].keys)):
            raise InputError(
                f"{path}: only one of it and {recorded[0][0]} was trained with {differing[0]}; "
                "give that key here if it suits both"
            )
    return recorded[0][1] if recorded else units


def _interpolated(parts: dict[str, Mixture], fit: Text | dict[str, float]) -> Mixture:
    """One flat mixture, in which each part's members keep their proportions."""
    members = {
        f"{name}.{key}": member for name, part in parts.items() for key, member in part.members.items()
    }
    inner = np.concatenate([part.weights for part in parts.values()])
    owners = np.repeat(np.arange(len(parts)), [len(part.members) for part in parts.values()])
    if isinstance(fit, Text):
        log_probs = Mixture(members, inner.tolist()).known_word_log_probs(fit) + np.log(inner)[:, None]
        outer = em_weights(
            np.array([np.logaddexp.reduce(log_probs[owners == part]) for part in range(len(parts))])
        )
    else:
        outer = [fit[name] for name in parts]
    return Mixture(members, (inner * np.divide(outer, sum(outer))[owners]).tolist())

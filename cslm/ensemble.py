"""From text to a model folder: a back-off model, the networks, and the weights that mix them."""

import csv
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from cslm.backoff.kneser_ney import estimate
from cslm.compute import Compute
from cslm.errors import InputError
from cslm.files import FilePath, output_folder
from cslm.interfaces import WordModel
from cslm.linked import LinkedBackoff
from cslm.manifest import CURVES, holds_only_a_model
from cslm.mixture import Mixture
from cslm.model import LanguageModel
from cslm.neural.examples import Corpus, Examples
from cslm.neural.inference import NetworkModel
from cslm.neural.lesson import Epoch, Lesson
from cslm.neural.training import Progress, train_members
from cslm.recipe import Recipe
from cslm.shortlist import ShortListed
from cslm.starting import adapted_start, fresh_start
from cslm.store import read_model, write_model
from cslm.text import Text
from cslm.vocabulary import END, UNKNOWN

_LARGEST_CORPUS_WEIGHT = 100


def train(
    text: FilePath | Sequence[FilePath],
    dev: FilePath | Sequence[FilePath],
    out: FilePath,
    *,
    ensemble: str | Recipe = "default",
    weights: Sequence[float] | None = None,
    backoff: FilePath | None = None,
    init: FilePath | None = None,
    device: str = "auto",
    threads: int | None = None,
    seed: int = 0,
    progress: Progress = lambda name, done, status: None,
) -> LanguageModel:
    """Train an ensemble on tokenised text, one sentence a line, and save it as the folder `out`.

    `weights` resample several texts, `backoff` is an ARPA or KenLM file to use instead of estimating a model,
    and `init` is a model folder to adapt.
    """
    recipe = Recipe.preset(ensemble) if isinstance(ensemble, str) else ensemble
    compute = Compute.choose(device, threads)
    if seed < 0:
        raise InputError(f"seed={seed}: must be 0 or more")
    texts, dev_texts = _listed(text, "train.text"), _listed(dev, "dev.text")
    with output_folder(out, holds_only_a_model) as folder:
        corpora, dev_text = _corpora(texts, weights), Text.read(*dev_texts)
        whole = Text.join([corpus.text for corpus in corpora])
        whole = whole.encoded(whole.vocabulary_by_frequency())
        earlier = None if init is None else read_model(Path(init), compute)
        new_backoff = estimate(whole, recipe.backoff_order) if backoff is None else LinkedBackoff(backoff)
        if earlier is None:
            start = fresh_start(whole, new_backoff, recipe, seed)
        else:
            start = adapted_start(whole, new_backoff, earlier.mixture)

        shape = next(iter(start.networks.values())).shape
        corpora = [Corpus(text.encoded(start.vocabulary), weight) for text, weight in corpora]
        examples = Examples(corpora, shape, compute.device)
        dev_examples = Examples([Corpus(dev_text.encoded(start.vocabulary))], shape, compute.device)
        lessons = {
            name: Lesson(network, recipe, examples, dev_examples, np.random.default_rng([seed, 1, number]))
            for number, (name, network) in enumerate(start.networks.items())
        }
        train_members(lessons, recipe, compute, progress)

        members = dict(start.backoffs)
        for name, network in start.networks.items():
            trained = NetworkModel(network, start.vocabulary, compute)
            members[name] = trained if start.cover is None else ShortListed(trained, start.cover)
        mixture = Mixture.fitted(members, dev_text)
        share = _unknown_log_share(whole, new_backoff, len(mixture.vocabulary))
        model = LanguageModel(mixture, min(share, earlier.unknown_log_share) if earlier else share)
        _write_curves(folder / CURVES, {name: lesson.curve for name, lesson in lessons.items()})
        write_model(model, folder, {"recipe": asdict(recipe), "seed": seed, "adapted": init is not None})
    return model


def _listed(paths: FilePath | Sequence[FilePath], key: str) -> list[FilePath]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not listed:
        raise InputError(f"{key}=[]: name at least one file")
    return listed


def _corpora(paths: Sequence[FilePath], weights: Sequence[float] | None) -> list[Corpus]:
    weights = [1.0] * len(paths) if weights is None else list(weights)
    if len(weights) != len(paths) or not all(0 < weight <= _LARGEST_CORPUS_WEIGHT for weight in weights):
        raise InputError(
            f"train.weights={weights}: give one weight, above 0 and at most {_LARGEST_CORPUS_WEIGHT}, "
            f"for each of the {len(paths)} texts"
        )
    return [Corpus(Text.read(path), weight) for path, weight in zip(paths, weights, strict=True)]


def _unknown_log_share(text: Text, backoff: WordModel, mixture_words: int) -> float:
    """What brings an unknown word down to a rare word's probability, where <unk> stands for many words."""
    share = -math.log(max(1, text.counts()[UNKNOWN]))
    if isinstance(backoff, LinkedBackoff):
        unigrams = backoff.distribution(np.empty((1, 0), np.int32))[0]
        # The mixture already splits this <unk> with the words that the model lacks.
        unknown = unigrams[UNKNOWN] - math.log(1 + mixture_words - len(backoff.vocabulary))
        share = min(share, float(np.quantile(unigrams[END:], 0.01) - unknown))
    return share or 0.0


def _write_curves(path: Path, curves: Mapping[str, Iterable[Epoch]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["member", *Epoch._fields])
        for name, curve in curves.items():
            table.writerows([name, *(value and round(value, 4) for value in epoch)] for epoch in curve)

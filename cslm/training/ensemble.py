"""The steps of training: a back-off model, the networks, and the weights that mix them."""

import hashlib
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from cslm.backoff.kneser_ney import estimate
from cslm.backoff.linked import LinkedBackoff
from cslm.disk.files import FilePath
from cslm.disk.manifest import CURVES, MODEL_MANIFEST, checksum
from cslm.disk.outputs import output_folder
from cslm.disk.work_dir import Shard, WorkDir
from cslm.errors import InputError
from cslm.interfaces import WordModel
from cslm.mixture.interpolation import Mixture
from cslm.mixture.model import LanguageModel
from cslm.mixture.shortlist import ShortListed
from cslm.mixture.store import read_model, write_model
from cslm.mixture.unknown_words import unknown_log_share
from cslm.neural.inference import NetworkModel
from cslm.runtime.compute import Compute
from cslm.scorers.loading import placed
from cslm.text.matching import KnownWords, Matching
from cslm.text.overlap import without_dev
from cslm.text.sentences import Text
from cslm.text.training_units import training_units
from cslm.text.units import AS_WRITTEN, Units
from cslm.text.vocabulary import UNKNOWN, Vocabulary
from cslm.training import checkpoints
from cslm.training.curves import Epoch, write_curves
from cslm.training.examples import WeightedText
from cslm.training.fitting import Diverged, Progress
from cslm.training.initial_ensemble import adapted_start, fresh_start
from cslm.training.recipe import Recipe
from cslm.training.trainer import EnsembleTrainer

_LARGEST_CORPUS_WEIGHT = 100

_log = logging.getLogger(__name__)


class Training:
    """The steps of `train`, for jobs that each do some of them. Making one checks all the input."""

    def __init__(
        self,
        texts: Sequence[Text],
        dev: Text,
        recipe: Recipe,
        weights: Sequence[float] | None,
        backoff: FilePath | None,
        init: FilePath | None,
        seed: int,
        units: Units = AS_WRITTEN,
        keep_references: bool = False,
    ) -> None:
        if bool(texts[0].sources) != bool(dev.sources):
            raise InputError("train.source= and dev.source= go together; give both, or neither")
        if dev.sources and backoff and recipe.shortlist is None:
            raise InputError(
                "backoff=: source-aware networks are not mixed with one; rescore with both models"
            )
        earlier = None if init is None else read_model(Path(init), Compute.choose("cpu"))
        texts = texts if keep_references else without_dev(texts, dev)
        linked = None if backoff is None else LinkedBackoff(backoff)
        inherited = earlier.mixture.vocabulary if earlier else linked.vocabulary if linked else None
        keys = training_units(units | earlier.units if earlier else units, texts, dev, inherited)
        self.units = Units.of(keys.switches_on)
        corpora = _corpora([keys.applied(text, inherited) for text in texts], weights)
        whole = Text.join([corpus.text for corpus in corpora])
        self._text = whole.encoded(whole.vocabulary_by_frequency())
        if earlier and (dev.sources or recipe.right_to_left or earlier.reads_source or earlier.backward):
            raise InputError(
                "init= cannot adapt networks that read a source, or from right to left; train anew"
            )
        self._backoff = linked or estimate(self._text, recipe.backoff_order)
        if earlier is None:
            self._start = fresh_start(self._text, self._backoff, recipe, seed)
        else:
            self._start = adapted_start(self._text, self._backoff, earlier.mixture)
        words = [*self._start.vocabulary.words, *self._backoff.vocabulary.words]
        self.known_words = known = KnownWords(Vocabulary(words), self._start.source_words)
        self.dev = Matching.of_keys(keys).read(dev, known, "dev.text")
        self._corpora = [WeightedText(self._encoded(text), weight) for text, weight in corpora]
        self._earlier_log_share = 0.0 if earlier is None else earlier.unknown_log_share
        self._recipe, self._seed, self._init = (
            recipe,
            seed,
            init and checksum(Path(init, MODEL_MANIFEST.name)),
        )
        self._finished = False

    @contextmanager
    def workplace(self, out: FilePath) -> Iterator[WorkDir]:
        """Where the members are kept, beside `out`, until a block that has called `finish` succeeds."""
        texts = [(_digest(text), weight) for text, weight in (*self._corpora, WeightedText(self.dev))]
        with WorkDir(out, [checkpoints.VERSION, asdict(self._recipe), self._seed, self._init, texts]) as work:
            try:
                yield work
            except Diverged:
                work.discard()
                raise
            except (KeyboardInterrupt, SystemExit):
                if any(work.folder.glob("*.checkpoint")) or any(work.folder.glob("*.trained")):
                    _log.info("training is saved in %s; the same command resumes it", work.folder)
                raise
            if self._finished:
                work.discard()

    def teach(self, work: WorkDir, shard: Shard, devices: Sequence[Compute], progress: Progress) -> None:
        """Train the shard's members, or what is left of that."""
        networks = self._start.networks
        if shard.count > len(networks):
            raise InputError(
                f"shards={shard.count}: there are only {len(networks)} networks; give at most that"
            )
        names = [name for number, name in enumerate(networks) if shard.takes(number)]
        work.claim(names)
        if any(path.exists() for name in names for path in checkpoints.Checkpoints(work.folder, name).paths):
            _log.info("resuming from %s", work.folder)
        seeds = {name: (self._seed, 1, number) for number, name in enumerate(networks)}
        dev = self._encoded(self.dev)
        EnsembleTrainer(networks, seeds, self._recipe, self._corpora, dev, work.folder).only(names).teach(
            devices, progress
        )

    def is_ours_to_finish(self, work: WorkDir) -> bool:
        return work.claim_merge(path.name for path in self._trained(work).values())

    def finish(self, work: WorkDir, out: FilePath, compute: Compute) -> LanguageModel:
        """Mix the trained members, and write the model."""
        start, members, curves = self._start, dict(self._start.backoffs), {}
        backward: dict[str, WordModel] = {}
        for name, path in self._trained(work).items():
            state = checkpoints.load(path)
            curves[name] = [Epoch(*point) for point in state["curve"]]
            if min(curves[name], key=lambda epoch: epoch.dev_perplexity).epoch == 0:
                _log.warning(
                    "%s: no epoch helped on dev, so it keeps its starting weights; check the texts", name
                )
            start.networks[name].load_state_dict(state["weights"])
            trained = NetworkModel(start.networks[name], start.vocabulary, compute, start.source_words)
            side = backward if trained.network.shape.right_to_left else members
            side[name] = trained if start.cover is None else ShortListed(trained, start.cover)
        mixture = Mixture.fitted(members, self.dev)
        share = min(
            _unknown_log_share(self._text, self._backoff, len(mixture.vocabulary)), self._earlier_log_share
        )
        model = LanguageModel(
            mixture,
            share,
            backward=self._backward(backward),
            source_words=start.source_words,
            units=self.units,
        )
        model = placed(model, compute)
        with output_folder(out, MODEL_MANIFEST.lists_all_of) as folder:
            write_curves(folder / CURVES, curves)
            notes = {"recipe": asdict(self._recipe), "seed": self._seed, "adapted": self._init is not None}
            write_model(model, folder, notes)
        self._finished = True
        return model

    def _encoded(self, text: Text) -> Text:
        """As the networks read it."""
        text, source_words = text.encoded(self._start.vocabulary), self._start.source_words
        return (
            replace(text, sources=text.sources.encoded(source_words))
            if text.sources and source_words
            else text
        )

    def _backward(self, networks: dict[str, WordModel]) -> Mixture | None:
        if not networks:
            return None
        if self._start.backoffs:
            backoff = estimate(self._text.right_to_left(), self._recipe.backoff_order, quiet=True)
            networks = {"reversed_backoff": backoff, **networks}
        return Mixture.fitted(networks, self.dev.right_to_left())

    def _trained(self, work: WorkDir) -> dict[str, Path]:
        return {name: checkpoints.Checkpoints(work.folder, name).finished for name in self._start.networks}


def _digest(text: Text) -> str:
    words = "\n".join(text.vocabulary.words).encode()
    source = _digest(text.sources.text).encode() + text.sources.numbers.tobytes() if text.sources else b""
    return hashlib.sha256(words + text.tokens.tobytes() + text.offsets.tobytes() + source).hexdigest()


def _corpora(texts: Sequence[Text], weights: Sequence[float] | None) -> list[WeightedText]:
    weights = [1.0] * len(texts) if weights is None else list(weights)
    if len(weights) != len(texts) or not all(0 < weight <= _LARGEST_CORPUS_WEIGHT for weight in weights):
        raise InputError(
            f"train.weights={weights}: give one weight, above 0 and at most {_LARGEST_CORPUS_WEIGHT}, "
            f"for each of the {len(texts)} texts"
        )
    return [WeightedText(text, weight) for text, weight in zip(texts, weights, strict=True)]


def _unknown_log_share(text: Text, backoff: WordModel, mixture_words: int) -> float:
    """What brings an unknown word down to a rare word's probability, where <unk> stands for many words."""
    share = -math.log(max(1, text.counts()[UNKNOWN]))
    if isinstance(backoff, LinkedBackoff):
        share = min(share, unknown_log_share(backoff, mixture_words))
    return share or 0.0

"""The steps of training an ensemble: a back-off model, the networks, and the weights that mix them."""

import logging
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path

from cslm.backoff.estimation import Workspace, estimate_corpus, least_memory
from cslm.backoff.linked import LinkedBackoff
from cslm.backoff.table import BackoffTable
from cslm.disk.checksums import MAPPED_SUFFIX, checksum
from cslm.disk.files import FilePath
from cslm.disk.manifest import CURVES_FILE, MODEL_MANIFEST
from cslm.disk.outputs import output_folder
from cslm.disk.pretrained_files import is_pretrained
from cslm.disk.work_dir import Shard, WorkDir
from cslm.errors import InputError
from cslm.interfaces import WordModel
from cslm.mixture.interpolation import Mixture
from cslm.mixture.model import LanguageModel
from cslm.mixture.shortlist import ShortListed
from cslm.mixture.store import read_model, write_model
from cslm.mixture.unknown_words import unknown_log_share
from cslm.neural.inference import NetworkModel
from cslm.neural.network import Network
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announce
from cslm.scorers.loading import placed
from cslm.text.corpus import Corpus
from cslm.text.matching import KnownWords, Matching
from cslm.text.overlap import apart_from_dev
from cslm.text.sentences import Text
from cslm.text.training_units import training_units
from cslm.text.units import Units
from cslm.text.vocabulary import UNKNOWN, Vocabulary
from cslm.training.checkpoints import Checkpoints, has_checkpoints, load_state, training_work_dir
from cslm.training.curves import Epoch, best_epoch, write_curves
from cslm.training.examples import WeightedCorpus
from cslm.training.fitting import Listeners
from cslm.training.initial_ensemble import adapted_ensemble, new_ensemble
from cslm.training.loggers import TrainingLog
from cslm.training.options import TrainingOptions
from cslm.training.trainer import EnsembleTrainer

_LARGEST_CORPUS_WEIGHT = 100
_SPARE_MEGABYTES = 320  # for estimating, beyond the least; few, since the networks are in memory too
_LONG_TEXT = 5_000_000  # words; from there, the other presets take days on a few cores

_log = logging.getLogger(__name__)


class Training:
    """The training of one ensemble. Inside `work_dir`, every shard calls `fit`, and one then calls `merge`.

    Making this object checks all the input. The back-off model is estimated last, so that it takes no memory
    from the networks.

    Args:
        texts: The training corpora.
        dev: Held-out text, for early stopping and for the mixture's weights.
        options: The recipe, the seed, the switches, and any earlier model to build on.
    """

    def __init__(self, texts: Sequence[Corpus], dev: Text, options: TrainingOptions) -> None:
        self._options, recipe = options, options.ensemble
        if bool(texts[0].sources) != bool(dev.sources):
            raise InputError("train.source= and dev.source= go together; give both, or neither")
        if dev.sources and options.backoff and recipe.shortlist is None:
            raise InputError(
                "backoff=: source-aware networks are not mixed with one; rescore with both models"
            )
        if options.init and is_pretrained(options.init):
            raise InputError(
                f"init={options.init}: only `cslm train` fine-tunes; do that, and give its output as model="
            )
        earlier = None if options.init is None else read_model(Path(options.init), Compute.choose("cpu"))
        if earlier and (dev.sources or recipe.right_to_left or earlier.reads_source or earlier.backward):
            raise InputError(
                "init= cannot adapt networks that read a source, or from right to left; train anew"
            )
        self._earlier_checksum = options.init and checksum(Path(options.init, MODEL_MANIFEST.name))
        self._earlier_log_share = earlier.unknown_log_share if earlier else 0.0
        if not options.keep_references:
            texts, dev = apart_from_dev(texts, dev)
        linked = None if options.backoff is None else LinkedBackoff(options.backoff, options.threads)
        self._linked = linked

        inherited = earlier.mixture.vocabulary if earlier else linked.vocabulary if linked else None
        units = Units.from_options(options)
        samples = [text.sample() for text in texts]
        self._units = training_units(units | earlier.units if earlier else units, samples, dev, inherited)
        corpora = _weighted([text.in_units(self._units, inherited) for text in texts], options.train_weights)
        whole = Corpus.join([corpus for corpus, _ in corpora])
        self._text = whole.by_frequency(options.vocabulary, earlier.mixture.vocabulary if earlier else ())

        if earlier:
            self._initial = adapted_ensemble(self._text.vocabulary, earlier.mixture)
        else:
            self._initial = new_ensemble(self._text, recipe, options.seed, linked)
        self._corpora = [WeightedCorpus(self._initial.encoded(text), weight) for text, weight in corpora]
        words = Vocabulary([*self._initial.vocabulary.words, *(linked or self._text).vocabulary.words])
        known = KnownWords(words, self._initial.source_words)
        self.dev = Matching.of_keys(self._units).read(dev, known, "dev.text")  # in the model's own words
        options.announce_idle_keys()

    def work_dir(self, out: FilePath) -> AbstractContextManager[WorkDir]:
        """The folder for checkpoints, beside `out`. The same input and settings find the same folder."""
        recipe, seed = asdict(self._options.ensemble), self._options.seed
        corpora = *self._corpora, WeightedCorpus(self._text), WeightedCorpus(Corpus.of(self.dev))
        texts = [(corpus.digest(), weight) for corpus, weight in corpora]
        inputs = [recipe, seed, self._earlier_checksum, texts]
        return training_work_dir(out, inputs, list(self._initial.networks))

    def fit(self, work: WorkDir, shard: Shard, devices: Sequence[Compute], log: TrainingLog) -> None:
        """Train the networks of `shard` on `devices`, from any checkpoints in `work`, and `log` them."""
        networks, options = self._initial.networks, self._options
        if shard.count > len(networks):
            raise InputError(
                f"shards={shard.count}: there are only {len(networks)} networks; give at most that"
            )
        names = [name for number, name in enumerate(networks) if shard.takes(number)]
        work.claim(names)
        if has_checkpoints(work, names):
            _log.info("resuming from %s", work.folder)
        recipe, words = options.ensemble, self._text.words
        if (
            devices[0].on_cpu
            and words >= _LONG_TEXT
            and not (recipe.samples or recipe.minutes or recipe.words)
        ):
            announce(f"the text has {words:,} words; ensemble=large trains on such a text within an hour")
        log.settings({"ensemble": asdict(options.ensemble), "seed": options.seed})
        for name in names if log else ():  # the log of a resumed training has the earlier epochs too
            if (finished := Checkpoints.of(work.folder, name).finished).exists():
                log.curve(name, [Epoch(*point) for point in load_state(finished)["curve"]])
        seeds = {name: (options.seed, 1, number) for number, name in enumerate(networks)}
        dev = self._initial.encoded(self.dev)
        trainer = EnsembleTrainer(networks, seeds, options.ensemble, self._corpora, dev, work.folder)
        trainer.fit(names, devices, Listeners(options.progress or (lambda *_: None), log.curve))

    def claim_merge(self, work: WorkDir) -> bool:
        """Whether `work` holds every trained network, and this shard is the one that will merge them."""
        files = (Checkpoints.of(work.folder, name).finished for name in self._initial.networks)
        return work.claim_merge(file.name for file in files)

    def merge(self, work: WorkDir, out: FilePath, compute: Compute) -> LanguageModel:
        """Mix the networks that `work` holds, and save the model as `out`. Returns it, on `compute`."""
        initial, options, curves = self._initial, self._options, {}
        forward = dict(initial.earlier_backoffs)
        if initial.backoff_name:
            forward[initial.backoff_name] = self._linked or self._backoff_of(self._text, work)
        fallback = forward[initial.fallback_name] if initial.fallback_name else None
        backward: dict[str, WordModel] = {}
        for name, (shape, _) in initial.networks.items():
            state = load_state(Checkpoints.of(work.folder, name).finished)
            curves[name] = [Epoch(*point) for point in state["curve"]]
            if best_epoch(curves[name]).epoch == 0:
                _log.warning(
                    "%s: no epoch helped on dev, so it keeps its initial weights; check the texts", name
                )
            weights = Network.sharing(shape, state["weights"]).weights()
            trained = NetworkModel(weights, initial.vocabulary, compute, initial.source_words)
            members = backward if shape.right_to_left else forward
            members[name] = ShortListed(trained, fallback) if fallback else trained
        mixture = Mixture.fitted(forward, self.dev)
        model = LanguageModel(
            mixture,
            self._unknown_log_share(mixture),
            backward=self._backward_mixture(backward, work) if backward else None,
            source_words=initial.source_words,
            units=Units.of(self._units.switches_on),
        )
        notes = {"recipe": asdict(options.ensemble), "seed": options.seed, "adapted": bool(options.init)}
        with output_folder(out, MODEL_MANIFEST.lists_all_of) as folder:
            write_curves(folder / CURVES_FILE, curves)
            write_model(model, folder, notes)
        return placed(model, compute)

    def _backoff_of(self, text: Corpus, work: WorkDir) -> WordModel:
        """The table is mapped from a file in `work`, where a resumed job finds it."""
        path = work.folder / f"{'reversed_' if text.is_reversed else ''}backoff{MAPPED_SUFFIX}"
        if not path.exists():
            order, draft = self._options.ensemble.backoff_order, path.with_suffix(".partial")
            memory = least_memory(text, order) + _SPARE_MEGABYTES
            space = Workspace.within(memory, self._options.threads, work.folder, text, order)
            estimate = estimate_corpus(text, order, space, quiet=text.is_reversed)
            try:
                estimate.mapped_table(draft, memory)
                draft.rename(path)
            finally:
                draft.unlink(missing_ok=True)
        return BackoffTable.open(path, text.vocabulary)

    def _backward_mixture(self, members: dict[str, WordModel], work: WorkDir) -> Mixture:
        """The right-to-left networks, with a back-off model of their own if the others have one."""
        if self._initial.backoff_name:
            members = {"reversed_backoff": self._backoff_of(self._text.right_to_left(), work), **members}
        return Mixture.fitted(members, self.dev.right_to_left())

    def _unknown_log_share(self, mixture: Mixture) -> float:
        """The lowest share of <unk> that the earlier model, the text or a linked back-off model calls for."""
        shares = [self._earlier_log_share, -math.log(max(1, self._text.counts()[UNKNOWN]))]
        if self._linked:
            shares.append(unknown_log_share(self._linked, len(mixture.vocabulary)))
        return min(shares)


def _weighted(texts: Sequence[Corpus], weights: Sequence[float] | None) -> list[WeightedCorpus]:
    weights = [1.0] * len(texts) if weights is None else list(weights)
    if len(weights) != len(texts) or not all(0 < weight <= _LARGEST_CORPUS_WEIGHT for weight in weights):
        raise InputError(
            f"train.weights={weights}: give one weight, above 0 and at most {_LARGEST_CORPUS_WEIGHT}, "
            f"for each of the {len(texts)} texts"
        )
    return [WeightedCorpus(text, weight) for text, weight in zip(texts, weights, strict=True)]

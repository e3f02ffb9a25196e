"""The steps of fine-tuning a pretrained causal model, whole or with LoRA (Hu et al., 2022)."""

import logging
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from cslm.disk.files import FilePath
from cslm.disk.manifest import CURVES_FILE
from cslm.disk.outputs import output_folder
from cslm.disk.pretrained_files import TUNING_MANIFEST
from cslm.disk.work_dir import WorkDir
from cslm.errors import InputError
from cslm.pretrained.adapters import with_new_adapter
from cslm.pretrained.causal import CausalModel
from cslm.pretrained.checkpoint import Checkpoint, Kind, quiet_transformers, read_checkpoint
from cslm.pretrained.tokeniser import Tokeniser
from cslm.pretrained.weight_type import free_memory
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announce, announced_on_success
from cslm.runtime.processes import exit_on_sigterm
from cslm.text.corpus import Corpus
from cslm.text.matching import KnownWords, Matching
from cslm.text.overlap import apart_from_dev
from cslm.text.sentences import Text
from cslm.text.units import SWITCHES, Units
from cslm.training.checkpoints import Checkpoints, has_checkpoints, load_state, training_work_dir
from cslm.training.curves import Epoch, best_epoch, write_curves
from cslm.training.fitting import Listeners, fit_network
from cslm.training.loggers import TrainingLog
from cslm.training.options import FineTuningOptions
from cslm.training.pretrained_module import TunedMember, TunedModule, TunedNetwork
from cslm.training.token_examples import TokenExamples
from cslm.training.worker_threads import run_until_stopped

_MEMBER = "fine_tuned"
_BYTES_PER_LEARNING_WEIGHT = 12  # its gradient, and the optimiser's two averages

_log = logging.getLogger(__name__)


class FineTuning:
    """The fine-tuning of the model that `init=` names. Inside `work_dir`, call `fit` and then `save`.

    Making this object checks all the input.

    Args:
        texts: The training corpora.
        dev: Held-out text, for early stopping.
        options: The model, the schedule, the seed and the switches.
        compute: Where to train.
    """

    @announced_on_success()
    def __init__(
        self, texts: Sequence[Corpus], dev: Text, options: FineTuningOptions, compute: Compute
    ) -> None:
        self._options, self._compute, self._init = options, compute, str(options.init)
        # Small steps would be lost on weights in bf16, so only a base that stays as it is may be in that.
        loading = options if options.lora else replace(options, precision="float32")
        checkpoint = self._checkpoint = read_checkpoint(self._init, compute, loading)
        checkpoint.origin.pin()
        if checkpoint.kind is not Kind.CAUSAL:
            raise InputError(f"init={self._init}: only a causal model is fine-tuned; name one such as GPT-2")
        context = _checked_context(checkpoint, compute)
        if not options.keep_references:
            texts, dev = apart_from_dev(texts, dev)
        text = Corpus.join(texts)
        keys = Matching(Units.from_options(options) | checkpoint.units)
        self._units = keys.settled(text.sample(), KnownWords(None), "train.text").target
        self.dev = self._units.applied(dev)
        self._texts = text.in_units(self._units), Corpus.of(self.dev)
        tokeniser = Tokeniser(self._init, checkpoint)
        self._examples: list[Any] = [
            TokenExamples(each, tokeniser, context, compute.device) for each in self._texts
        ]

        model = checkpoint.network
        self._network: Any = TunedNetwork(
            with_new_adapter(model, options.lora, options.seed) if options.lora else model
        )
        needed = _BYTES_PER_LEARNING_WEIGHT * sum(map(torch.numel, self._network.learning().values()))
        if needed > (free := free_memory(compute)):
            raise InputError(
                f"init={self._init}: training it needs {needed / 1e9:.3g} GB beside its weights, and "
                f"{compute.device_name} has {free / 1e9:.3g} GB free; give lora=8, or name a smaller model"
            )

    def work_dir(self, out: FilePath) -> AbstractContextManager[WorkDir]:
        """The folder for checkpoints, beside `out`. The same input and settings find the same folder."""
        link = self._checkpoint.origin.link_from(Path())
        model, texts = link.get("hub") or link["sha256"], [text.digest() for text in self._texts]
        return training_work_dir(out, [self._settings(), model, texts], [_MEMBER])

    def fit(self, work: WorkDir, log: TrainingLog) -> None:
        """Train from any checkpoint in `work`, and `log` the curve."""
        options, checkpoints, stop = self._options, Checkpoints.of(work.folder, _MEMBER), threading.Event()
        work.claim([_MEMBER])
        if has_checkpoints(work, [_MEMBER]):
            _log.info("resuming from %s", work.folder)
        log.settings(self._settings())
        if checkpoints.finished.exists():
            return
        (train, dev), recipe = self._examples, options.fine_tuning_recipe
        member = TunedMember(_MEMBER, self._network, (options.seed, 1), recipe, train, dev, checkpoints)
        listeners = Listeners(options.progress or (lambda *_: None), log.curve)
        fit = partial(fit_network, TunedModule(member, self._compute), listeners, stop)
        gpus = [] if self._compute.on_cpu else [self._compute.device]
        try:
            with exit_on_sigterm(), torch.random.fork_rng(gpus), quiet_transformers(self._init):
                run_until_stopped([fit], 1, self._compute.threads, stop)
        except torch.OutOfMemoryError:
            raise InputError("the GPU is out of memory; give a smaller fine_tune.batch_size") from None

    def save(self, work: WorkDir, out: FilePath, log: TrainingLog) -> None:
        """Write the best epoch's model as `out`, in the form that transformers reads."""
        state = load_state(Checkpoints.of(work.folder, _MEMBER).finished)
        curve = [Epoch(*point) for point in state["curve"]]
        log.curve(_MEMBER, curve)
        if best_epoch(curve).epoch == 0:
            _log.warning("%s: no epoch helped on dev, so it keeps its weights; check the texts", self._init)
        self._network.load_state_dict(state["weights"])
        model = self._as_saved(self._network.model, Path(out))
        switches = {name: is_on for name in SWITCHES if (is_on := getattr(self._units, name)) is not None}
        notes = self._settings() | {"init": self._checkpoint.origin.hub_name or self._init}
        with output_folder(out, TUNING_MANIFEST.lists_all_of) as folder, quiet_transformers(self._init):
            # Unless told, peft would ask the hub whether the embeddings have changed.
            model.save_pretrained(folder, **{"save_embedding_layers": False} if _is_adapter(model) else {})
            self._checkpoint.tokenizer.save_pretrained(folder)
            (folder / "README.md").unlink(missing_ok=True)  # peft's blank form
            write_curves(folder / CURVES_FILE, {_MEMBER: curve})
            TUNING_MANIFEST.write(folder, {"units": switches, "notes": notes})

    def _as_saved(self, model: Any, out: Path) -> Any:
        """An adapter names its base wherever it is opened. Where no base would be left, it is merged."""
        if not _is_adapter(model):
            return model
        base = self._checkpoint.place
        if base is None or (not base.commit and Path(base.name).resolve() == out.resolve()):
            announce(
                f"{out}: no stored model could be the new adapter's base, so the merged model is written"
            )
            return model.merge_and_unload()
        config = model.peft_config["default"]
        config.base_model_name_or_path = base.name if base.commit else str(Path(base.name).resolve())
        config.revision = base.commit
        return model

    def _settings(self) -> dict[str, Any]:
        options = self._options
        own = {name: value for name, value in vars(options).items() if name.startswith("fine_tune_")}
        rate = {"fine_tune_learning_rate": options.fine_tuning_recipe.learning_rate}
        return own | rate | {"lora": options.lora, "seed": options.seed}


def _checked_context(checkpoint: Checkpoint, compute: Compute) -> int:
    """How many tokens the model reads at once. One that could not score is refused, as it is for scoring."""
    learning = [values for values in checkpoint.network.parameters() if values.requires_grad]
    context = CausalModel(checkpoint, compute).transformer.context
    for values in learning:
        values.requires_grad_()
    return context


def _is_adapter(model: Any) -> bool:
    return hasattr(model, "merge_and_unload")

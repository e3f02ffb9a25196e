"""Opens a Hugging Face acoustic model: a CTC model, such as wav2vec2, or Whisper."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from cslm.disk.files import FilePath
from cslm.disk.pretrained_files import is_pretrained
from cslm.errors import InputError
from cslm.options import LoadOptions
from cslm.pretrained.checkpoint import Checkpoint, Kind, read_checkpoint
from cslm.runtime.compute import Compute
from cslm.runtime.torch_settings import exact_float32, precompiled_attention
from cslm.runtime.torch_workers import torch_workers
from rescoring.recognition.audio.segments import is_silent

_EXAMPLES = "such as hf:facebook/wav2vec2-base-960h or hf:openai/whisper-base"

Runner = Callable[..., Any]  # calls its first argument with the others, and returns the result


def read_acoustic(
    path: FilePath, compute: Compute, options: LoadOptions, check_kind: Callable[[Kind], None]
) -> Checkpoint:
    """The model that `acoustic=` names. `check_kind` may refuse it, before its weights are downloaded."""

    def kind_of(name: FilePath, config: Any) -> Kind:
        check_kind(kind := _kind(name, config))
        return kind

    if not is_pretrained(path):
        raise InputError(f"{path}: is no Hugging Face model; name the folder of one, or one {_EXAMPLES}")
    return read_checkpoint(path, compute, options, kind_of)


@contextmanager
def running_on(compute: Compute) -> Iterator[Runner]:
    """Runs a model on a thread of its own, so that `threads=` holds and the caller's settings stay."""

    def run(function: Callable[..., Any], *arguments: Any) -> Any:
        with torch.inference_mode(), exact_float32(), precompiled_attention():
            return function(*arguments)

    with torch_workers(1, compute.threads) as worker:
        yield lambda *call: worker.submit(run, *call).result()


class CtcModel:
    """Turns audio into CTC scores. `labels` name their columns, and `blank` is the number of one."""

    def __init__(self, checkpoint: Checkpoint, compute: Compute) -> None:
        self._network = checkpoint.network.requires_grad_(False).eval().to(compute.device)
        self._extractor, tokenizer = checkpoint.feature_extractor, checkpoint.tokenizer
        self.rate: int = self._extractor.sampling_rate
        config = self._network.config
        columns = range(config.vocab_size)
        self.blank = tokenizer.pad_token_id if tokenizer.pad_token_id in columns else config.pad_token_id
        space, lowers = (
            getattr(tokenizer, "word_delimiter_token", None),
            getattr(tokenizer, "do_lower_case", 0),
        )
        labels = [label or "<unk>" for label in tokenizer.convert_ids_to_tokens(list(columns))]
        self.labels = [" " if label == space else label.lower() if lowers else label for label in labels]

    def scores(self, samples: np.ndarray) -> np.ndarray:
        """Logits as [frames, labels]. Silence has no frames.

        Recordings are never batched: models such as wav2vec2-base take padding for sound, and would then
        give a recording other scores beside other neighbours.
        """
        if is_silent(samples, self.rate):
            return np.zeros((0, len(self.labels)), np.float32)
        inputs, network = (
            self._extractor(samples, sampling_rate=self.rate, return_tensors="pt"),
            self._network,
        )
        tensors = {
            name: values.to(network.device, network.dtype if values.is_floating_point() else values.dtype)
            for name, values in inputs.items()
        }
        return network(**tensors).logits[0].float().cpu().numpy()


def _kind(path: FilePath, config: Any) -> Kind:
    import transformers

    if config.model_type == "whisper":
        kind, trained_for = Kind.WHISPER, "ForConditionalGeneration"
    elif type(config) in transformers.MODEL_FOR_CTC_MAPPING:
        kind, trained_for = Kind.CTC, "ForCTC"
    else:
        raise InputError(
            f"{path}: is neither a CTC model nor Whisper ({config.model_type}); name one {_EXAMPLES}"
        )
    if (names := config.architectures) and not any(name.endswith(trained_for) for name in names):
        raise InputError(f"{path}: is not trained to transcribe ({names[0]}); name a model {_EXAMPLES}")
    return kind

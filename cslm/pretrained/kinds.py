"""Opens a Hugging Face model as the scorer for its kind, which its config tells."""

from collections.abc import Callable
from dataclasses import replace

import torch

from cslm.disk.files import FilePath
from cslm.options import LoadOptions
from cslm.pretrained.causal import CausalModel
from cslm.pretrained.checkpoint import Checkpoint, Kind, read_checkpoint
from cslm.pretrained.encoder_decoder import EncoderDecoderModel
from cslm.pretrained.masked import MaskedModel
from cslm.pretrained.scorer import PretrainedScorer
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announced_on_success

SCORERS: dict[Kind, Callable[[Checkpoint, Compute], PretrainedScorer]] = {
    Kind.CAUSAL: CausalModel,
    Kind.MASKED: MaskedModel,
    Kind.ENCODER_DECODER: EncoderDecoderModel,
}


@announced_on_success()
def open_pretrained(path: FilePath, options: LoadOptions) -> PretrainedScorer:
    """The opener, in the table of scorers, for `hf:NAME` and for the folder of a model or of an adapter."""
    compute = Compute.from_options(options)
    checkpoint = read_checkpoint(path, compute, options)
    if checkpoint.network.dtype == torch.bfloat16:
        compute = replace(compute, precision="bf16")
    return SCORERS[checkpoint.kind](checkpoint, compute)

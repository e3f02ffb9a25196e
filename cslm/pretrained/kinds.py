"""Opens a Hugging Face model as the scorer for its kind, which its config tells."""

from cslm.disk.files import FilePath
from cslm.options import LoadOptions
from cslm.pretrained.checkpoint import read_checkpoint
from cslm.pretrained.model import CausalModel
from cslm.pretrained.scorer import PretrainedScorer
from cslm.runtime.compute import Compute


def open_pretrained(path: FilePath, options: LoadOptions) -> PretrainedScorer:
    """The opener, in the table of scorers, for `hf:NAME` or a Hugging Face model's folder."""
    return CausalModel(read_checkpoint(path), Compute.from_options(options))

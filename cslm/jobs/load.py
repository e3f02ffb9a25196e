"""Opening a model."""

from typing import TYPE_CHECKING

from cslm.backoff import BackoffTable
from cslm.jobs.options import OpenOptions
from cslm.mixture.model import LanguageModel
from cslm.runtime.signatures import takes
from cslm.scorers.loading import load_scorer
from cslm.text.units import Units

if TYPE_CHECKING:
    from cslm.pretrained.causal import CausalModel
    from cslm.pretrained.framed import FramedModel


@takes(OpenOptions)
def load(options: OpenOptions) -> "LanguageModel | CausalModel | FramedModel":
    """Open a model folder, an ARPA file, a KenLM binary, or a Hugging Face model as `hf:NAME` or a folder.

    Returns the model. Switches such as `lowercase` apply to all that it scores.
    """
    model = load_scorer(options.path, options, Units.from_options(options))
    return model.for_requests() if isinstance(model, LanguageModel) and _is_quick_to_warm(model) else model


def _is_quick_to_warm(model: LanguageModel) -> bool:
    """A folder opens at once whatever its size, so nothing here uses a table that would then be checked."""
    members = model.mixture.members.values()
    return not any(isinstance(member, BackoffTable) and member.is_large_file for member in members)

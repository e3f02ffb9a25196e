"""What every kind of pretrained model has in common as a scorer."""

from cslm.interfaces import SentenceScorer
from cslm.pretrained.checkpoint import Checkpoint
from cslm.runtime.compute import Compute
from cslm.runtime.figures import Figures
from cslm.text.sentences import Text


class PretrainedScorer(SentenceScorer):
    """The base of each kind of Hugging Face model."""

    reads_prose = True

    def __init__(self, checkpoint: Checkpoint, compute: Compute) -> None:
        self.origin, self.units, self._compute = checkpoint.origin, checkpoint.units, compute
        self.figures: Figures = {}  # on dev, if it has just been fine-tuned

    @property
    def on_cpu(self) -> bool:
        return self._compute.on_cpu

    def _shown(self, text: Text) -> list[str]:
        """Each sentence as the tokeniser is given it: its words, with single spaces between them."""
        return list(self.units.applied(text))

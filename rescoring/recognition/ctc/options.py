"""The options of the CTC search."""

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.options import InMemory, LoadOptions, Model
from cslm.runtime.options import at_least, option
from cslm.text.units import UnitOptions
from rescoring.hotwords.options import HotWordOptions

_LEAST_BEAM = 20
_PREFIXES_A_HYPOTHESIS = 2  # a text may be in the beam both with and without a space after it


class CtcOptions(HotWordOptions, UnitOptions, LoadOptions):
    """The keys that `recognize` and `CtcDecoder` share."""

    hypotheses: int = option("how many distinct texts a list holds", default=10, check=at_least(1))
    beam: int | None = option(
        f"prefixes that the CTC search keeps; by default {_PREFIXES_A_HYPOTHESIS} for each hypothesis, "
        f"and at least {_LEAST_BEAM}",
        default=None,
        check=at_least(1),
    )
    blank: int | str | None = option(
        "the CTC blank, as its label or its column (-1 is the last); by default, told from the labels",
        default=None,
    )
    weights: FilePath | InMemory | None = option(
        "the CTC search's weights: a file from tune, a run's folder, or a mapping such as {LM0:0.5}",
        default=None,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.blank, bool) or not (
            isinstance(self.blank, str | None) or hasattr(self.blank, "__index__")
        ):
            raise InputError(f"blank={self.blank}: must be a column's number, or a label in quotes")

    @property
    def beam_size(self) -> int:
        return self.beam or max(_LEAST_BEAM, _PREFIXES_A_HYPOTHESIS * self.hypotheses)


class CtcDecoderOptions(CtcOptions):
    labels: FilePath | InMemory = option(
        "the label of each column: a list, a mapping from labels to columns, or a file such as vocab.json",
        kw_only=False,
    )
    model: Model | None = option(
        "a model folder, an ARPA file, a KenLM binary or a loaded model, to join the search",
        default=None,
        kw_only=False,
    )

"""The options for reading a recogniser's output as confusion networks."""

from cslm.errors import InputError
from cslm.options import IdOptions
from cslm.runtime.options import Options, above, between, one_of, option
from rescoring.nbest.options import ManifestOptions, NemoOptions
from rescoring.speech.formats import LATTICE_FORMATS

INPUT_FORMATS = ("text", *LATTICE_FORMATS, "nbest")
_PLF_SCORES = ("logs", "probabilities")
STRONG_MARKS, WEAK_MARKS = ".?!", ",;:"  # of punctuation's first pass, and of its second


class Pruning(Options):
    """Which words and columns are dropped from a confusion network (Bertoldi et al. 2007, section 6.2)."""

    least_posterior: float = option(
        "prune a word from a confusion network if its posterior is below this",
        default=0.001,
        check=between(0, 1),
    )
    most_empty: float = option(
        "prune a column from a confusion network if its empty word's posterior is above this",
        default=0.99,
        check=between(0, 1),
    )


class LatticeOptions(Pruning, ManifestOptions, NemoOptions, IdOptions):
    """How a file of text, lattices, meshes or n-best lists becomes confusion networks."""

    input_format: str | None = option(
        f"the input's format, by default recognised from the file: text, {', '.join(LATTICE_FORMATS)} "
        "(Moses's confusion networks); or nbest, which must be named",
        default=None,
        check=one_of(INPUT_FORMATS),
    )
    plf_scores: str | None = option(
        "what a PLF lattice's scores are: logs or probabilities; by default, told from the whole file",
        default=None,
        check=one_of(_PLF_SCORES),
    )
    lattice_scale: float | None = option(
        "multiplies a lattice's scores before they become posteriors; by default 1, and 1/lmscale for SLF",
        default=None,
        check=above(0),
    )
    acoustic_scale: float | None = option(
        "the weight of acoustic scores beside the language model's, in SLF and Kaldi's lists",
        default=None,
        check=above(0),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.manifest or self.beam_size) and self.input_format not in (None, "nbest"):
            raise InputError(
                "manifest= and beam_size= are for NeMo's lists; give input_format=nbest, or neither"
            )

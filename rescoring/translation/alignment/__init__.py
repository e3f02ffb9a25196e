"""Word alignment: an HMM in each direction, and the heuristics that join the two."""

from rescoring.translation.alignment.hmm import align
from rescoring.translation.alignment.links import Links, read_links
from rescoring.translation.alignment.symmetrise import HEURISTICS, symmetrised

__all__ = ["HEURISTICS", "Links", "align", "read_links", "symmetrised"]

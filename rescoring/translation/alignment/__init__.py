"""Word alignment: an HMM in each direction, and the heuristics that join the two."""

from rescoring.translation.alignment.hmm import align
from rescoring.translation.alignment.links import Links, read_links
from rescoring.translation.alignment.symmetrize import HEURISTICS, symmetrized

__all__ = ["HEURISTICS", "Links", "align", "read_links", "symmetrized"]

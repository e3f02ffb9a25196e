"""How far a language pair reorders its words, and so how far the search must jump.

The jumps are measured between the links on which both directions of the alignment agree.
"""

import numpy as np

from cslm.arrays.ragged import row_numbers
from rescoring.translation.alignment.links import Links

# The longest jumps are mostly wrong links, so a quantile is taken. The limit must be wider than that, as it
# also holds for the end of a phrase, and for the jump back. These were chosen on five languages' dev sets.
_QUANTILE, _MARGIN = 0.95, 2
_LEAST, _MOST = 4, 14


def jumps(links: Links) -> np.ndarray:
    """For each link in the target's order, how far its source word is from the one after the last link's."""
    pairs = row_numbers(links.offsets)
    sources = links.sources[np.lexsort([links.sources, links.targets, pairs])]
    is_first = np.diff(pairs, prepend=-1) > 0
    return np.abs(sources - np.where(is_first, 0, np.roll(sources, 1) + 1))


def distortion_limit_for(links: Links) -> int:
    """The limit that suits a bitext with these links, which should be its surest ones."""
    lengths = jumps(links)
    usual = np.quantile(lengths, _QUANTILE, method="higher") if len(lengths) else 0
    return int(np.clip(_MARGIN * usual, _LEAST, _MOST))

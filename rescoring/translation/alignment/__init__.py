"""Word alignment: an HMM in each direction, and the heuristics that join the two."""

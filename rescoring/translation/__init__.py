"""Translation systems: building one from a bitext, storing it, and decoding with it."""

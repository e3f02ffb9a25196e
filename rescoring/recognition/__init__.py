"""Making n-best lists from audio, or from the scores of an acoustic model."""

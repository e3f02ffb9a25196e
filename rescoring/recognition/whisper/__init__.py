"""N-best lists from Whisper (Radford et al., 2023), by a beam search whose hypotheses are distinct."""

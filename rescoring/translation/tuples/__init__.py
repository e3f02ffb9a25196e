"""The n-gram translation model: a language model over bilingual units (Schwenk et al. 2006, section 2.1)."""

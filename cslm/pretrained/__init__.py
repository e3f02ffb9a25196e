"""Pretrained causal models from Hugging Face, as sentence scorers."""

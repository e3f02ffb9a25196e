"""Pretrained models from Hugging Face, as sentence scorers."""

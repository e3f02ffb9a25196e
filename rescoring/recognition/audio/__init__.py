"""Decoding audio, and cutting it into segments."""

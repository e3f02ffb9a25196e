"""Inputs that a benchmark makes for itself, on a machine without the corpora or a model hub."""

"""Phrase tables and reordering tables from an aligned bitext."""

"""Whole jobs, from files to files. Each returns the figures that its command reports."""

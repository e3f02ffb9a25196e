"""Scoring with a network on the CPU, in compiled kernels that need no torch."""

"""Flat arrays, and the kernels that cut, number and parse them."""

"""N-best lists as arrays, and the files that hold them."""

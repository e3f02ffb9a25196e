"""N-best lists: their arrays, and their files."""

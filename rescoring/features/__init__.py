"""Features: each adds named columns to an n-best list."""

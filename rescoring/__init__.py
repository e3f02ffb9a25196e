"""N-best lists: reading, rescoring, tuning and evaluation."""

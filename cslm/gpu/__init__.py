"""Scoring that stays on a torch device from tokens to sentence sums. All of it runs on CPU tensors too."""

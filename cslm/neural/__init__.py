"""Continuous-space language models: the network, its fast inference, and its training."""

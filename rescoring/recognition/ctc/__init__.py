"""A prefix beam search over the scores of a CTC model, with a word model and hot words in it.

`decoder.py` is the way in. `search.py` drives the kernels, which `expansion.py` and `pruning.py` hold.
"""

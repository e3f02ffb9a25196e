"""Hot words: words and phrases that the user expects, which are favoured, and proposed for near misses.

Only `lists.py` knows of n-best lists. The rest works on strings, so a decoder can use it too.
"""

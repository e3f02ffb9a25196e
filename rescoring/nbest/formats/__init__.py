"""A small module for each toolkit's lists, but for Moses's. docs/nbest.md describes them."""

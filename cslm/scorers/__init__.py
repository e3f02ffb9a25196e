"""Whatever `model=` may name, and how each kind becomes a sentence scorer."""

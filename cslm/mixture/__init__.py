"""Several word models as one: interpolation, short-lists, and the model folder."""

"""Finding, storing and applying the weights of an n-best list's features."""

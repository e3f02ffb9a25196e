"""How networks are fitted: recipes, examples, the Lightning module and checkpoints."""

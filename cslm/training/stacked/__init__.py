"""Training several networks as one computation of fixed shapes, which is what keeps a GPU busy."""

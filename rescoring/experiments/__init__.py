"""The two papers' experiments: from a corpus to its tables, in stages that are kept."""

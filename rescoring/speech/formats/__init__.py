"""A module for each file format of lattices and confusion networks. docs/speech.md describes them."""

"""The experiment of Schwenk et al. 2006, section 4: from a corpus to its tables, in stages that are kept."""

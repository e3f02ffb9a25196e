"""Language models: back-off tables, continuous-space networks and their mixtures."""

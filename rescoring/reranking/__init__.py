"""Choosing hypotheses, comparing the choice with a control, and the folder that stores such a run."""

"""Many jobs from one command line: the trials of a sweep, and the shards of a trial.

Hydra expands a grid, its Optuna sweeper leads a search, and its launchers start the jobs. This package adds
what they lack: an output for each trial, going on after a job dies, stopping the jobs, and a summary.
"""

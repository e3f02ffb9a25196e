"""Many jobs from one command line: the trials of a sweep, and the shards of a trial.

Hydra expands the sweep and its launchers start the jobs. Its sweeper is not used, because that stops
reporting at the first failure and drops the jobs' results.
"""

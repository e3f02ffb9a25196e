"""Many jobs from one command line: the runs of a sweep, and the shards of a run.

Hydra expands the sweep and its launchers start the jobs. Its sweeper is not used, because that stops
reporting at the first failure and drops the jobs' results.
"""

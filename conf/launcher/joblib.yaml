# @package _global_
# Jobs side by side on this machine, which share out its cores.
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    n_jobs: -1       # at once; -1 is one for each core
    batch_size: 1    # joblib would otherwise queue quick jobs behind one worker

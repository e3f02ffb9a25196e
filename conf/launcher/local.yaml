# @package _global_
# submitit on this machine: a rehearsal for launcher=slurm.
defaults:
  - override /hydra/launcher: submitit_local

hydra:
  launcher:
    timeout_min: 10080   # submitit stops a job after this; a week
    cpus_per_task: null  # by default, an equal share of the cores
    gpus_per_node: null  # a job sees only the first so many GPUs; by default, all that the command sees

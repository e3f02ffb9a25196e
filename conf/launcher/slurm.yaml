# @package _global_
# One Slurm array. `--cfg hydra -p hydra.launcher` lists the other keys.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    name: cslm-${hydra.job.name}
    partition: null
    account: null
    cpus_per_task: 4
    gpus_per_node: null
    mem_gb: 8
    timeout_min: 240
    max_num_timeout: 3     # how often a job that runs out of time is queued again
    array_parallelism: 64  # the most jobs at once

# @package _global_
# By default Hydra leaves an outputs/ folder behind, and logs to stdout.
defaults:
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

hydra:
  run:
    dir: .
  sweep:
    dir: . # unless another is named, the jobs' logs go to a hidden folder that is then removed
  output_subdir: null

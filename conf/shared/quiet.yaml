# @package _global_
# By default Hydra leaves an outputs/ folder behind, and logs to stdout.
defaults:
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

hydra:
  run:
    dir: .
  output_subdir: null

device: auto       # auto, cpu, cuda or cuda:N
threads: null      # by default, every core
seed: 0
memory: 1024       # megabytes to work in; a larger file is scored in windows
report: null       # a file for the figures, as JSON

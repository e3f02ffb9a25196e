device: auto       # for any networks: auto, cpu, cuda or cuda:N; to train or rescore, also [cuda:0,cuda:1]
threads: null      # by default, every core
seed: 0            # of anything drawn at random
report: null       # a file for the figures, as JSON
summary: null      # under -m, an SVG file for a plot of the sweep

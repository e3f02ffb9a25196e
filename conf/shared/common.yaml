device: auto       # auto, cpu, cuda or cuda:N; train and rescore also take several, [cuda:0,cuda:1]
threads: null      # by default, every core
seed: 0
report: null       # a file for the figures, as JSON
summary: null      # under -m, an SVG file for a plot of the sweep

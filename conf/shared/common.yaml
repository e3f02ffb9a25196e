device: auto       # auto, cpu, cuda or cuda:N; train and rescore also take several, [cuda:0,cuda:1]
threads: null      # by default, every core
seed: 0
memory: 1024       # megabytes to work in; a larger n-best list is scored in windows
precision: float32 # of scoring: float32 or bf16, which is less exact
fused: false       # score with the Triton kernel, on a GPU
report: null       # a file for the figures, as JSON
summary: null      # under -m, an SVG file for a plot of the sweep

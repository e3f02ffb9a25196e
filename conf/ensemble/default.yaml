# The lowest perplexity: a long context, and a softmax in two levels.
projections: [96, 104, 112, 120, 128, 144, 160]
order: 7
hidden: 320
activation: gelu
blocks: 0
layer_norm: true
tied: true
cuts: [256, 1024, 3000]
start: random
shortlist: null
right_to_left: null
source_layers: 2
heads: 4

optimizer: adamw
learning_rate: 0.006
decay: null
weight_decay: 0.1
dropout: 0.1
batch_size: 1024
bunch_size: 1
epochs: 7
patience: 3
precision: auto

backoff_order: 4

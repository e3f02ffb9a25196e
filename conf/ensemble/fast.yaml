# The quickest to train and to score: a short context, and small networks.
projections: [64, 72, 80, 88, 96, 104, 112]
order: 4
hidden: 160
activation: gelu
blocks: 0
layer_norm: true
tied: true
cuts: [192, 512, 1024, 1792, 3000]
start: random
shortlist: null
right_to_left: null
source_layers: 1
heads: 4

optimizer: adamw
learning_rate: 0.006
decay: null
weight_decay: 0.1
dropout: 0.1
batch_size: 1024
bunch_size: 8
epochs: 9
patience: 3
precision: auto

backoff_order: 4

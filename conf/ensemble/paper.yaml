# The published model: Schwenk, Costa-jussà and Fonollosa 2006, section 4.
projections: [100, 120, 140, 150, 160, 180, 200]
order: 4
hidden: 200
activation: tanh
blocks: 0
layer_norm: false
tied: false
cuts: []
start: neighbours
shortlist: null
optimizer: sgd
learning_rate: 0.005 # for one example; a batch takes the sum of its examples' steps
decay: 0.85
weight_decay: 0.00005
dropout: 0.0
batch_size: 512
bunch_size: 16
epochs: 10
patience: 2
backoff_order: 4

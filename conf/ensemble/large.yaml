# For tens of millions of words: one wide network, whose steps train only a sample of the vocabulary.
projections: [192]
order: 9
hidden: 640
blocks: 1
cuts: [1024, 2560, 6000]
samples: 4096
learning_rate: 0.003
weight_decay: 0.07
dropout: 0.0
batch_size: 4096
epochs: 3
minutes: 55

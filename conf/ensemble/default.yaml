# The lowest perplexity: a long context, and a softmax in two levels.
projections: [96, 104, 112, 120, 128, 144, 160] # of each network: the size of a word's vector
order: 7             # the words of context, plus one
hidden: 320          # units
activation: gelu     # or tanh
blocks: 0            # residual layers after the hidden one
layer_norm: true     # before each activation
tied: true           # the projection is the output weights too
cuts: [256, 1024, 3000] # the ranks at which the softmax's classes start; [] is a full softmax
start: random        # or neighbours: projections from the words that occur side by side
shortlist: null      # how many words the networks predict; by default, all
right_to_left: null  # how many networks read backwards; by default, half with a source, else none
source_layers: 2     # convolutions over the source
heads: 4             # of the attention to the source

optimizer: adamw     # or sgd
learning_rate: 0.006 # at its peak
decay: null          # the rate's factor each epoch; by default, it falls linearly to zero
weight_decay: 0.1    # of the weight matrices
dropout: 0.1         # the share of each layer's inputs
batch_size: 1024     # n-grams a step
bunch_size: 1        # the most n-grams of one context that are batched together
epochs: 7            # at most
patience: 3          # epochs without a better dev perplexity, before stopping
precision: auto      # or float32 or bf16

backoff_order: 4     # of the estimated back-off model

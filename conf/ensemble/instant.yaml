# The quickest to score: one network with a long context and a small head, trained twice as long.
projections: [96]
hidden: 384
cuts: [123, 512, 1024, 1792, 3000]
dropout: 0.12
epochs: 14

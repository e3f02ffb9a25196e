# Quick to train and to score: a short context, and small networks.
projections: [64, 72, 80, 88, 96, 104, 112]
order: 4
hidden: 160
cuts: [192, 512, 1024, 1792, 3000]
source_layers: 1
bunch_size: 8
epochs: 9

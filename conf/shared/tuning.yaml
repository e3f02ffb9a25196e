metric: bleu       # bleu or wer
method: mert
restarts: 20       # random starting points, besides the first pass

metric: null       # bleu, nist, chrf, wer, mwer, mper or cer; by default, wer or cer for speech, else bleu
method: mert       # mert, simplex or gradient
restarts: 20       # random starting points of mert and simplex
stabilize: true    # held-out sentences limit the search, and climbs are averaged; false keeps the best single climb

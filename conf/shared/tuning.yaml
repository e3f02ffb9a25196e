metric: null       # bleu, nist, chrf, wer, mwer, mper or cer; by default, wer or cer for speech, else bleu
method: mert       # mert, simplex or gradient
restarts: 20       # random starting points of mert and simplex
stabilize: true    # average climbs from near a smoothed optimum; false keeps the best single climb

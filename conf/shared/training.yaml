train:
  text: null       # tokenised, one sentence a line; or several corpora, [A,B]
  weights: null    # how much of each corpus an epoch draws, as in [1,0.2]
backoff: null      # an ARPA or KenLM file to use instead of estimating a model
init: null         # a model folder to adapt to the text
# ensemble=default|fast|paper chooses a preset; ensemble.KEY=VALUE changes it (--cfg job lists the keys)

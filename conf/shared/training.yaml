backoff: null      # an ARPA or KenLM file to use instead of estimating a model
init: null         # a model folder to adapt to the text
# ensemble=default|fast|paper chooses a preset; ensemble.KEY=VALUE changes it

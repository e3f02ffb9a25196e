backoff: null      # an ARPA or KenLM file to use instead of estimating a model
init: null         # a model folder to adapt to the text
keep_references: false # learn from dev's or test's sentences even if the text holds most of them
# ensemble=default|fast|paper chooses a preset; ensemble.KEY=VALUE changes it

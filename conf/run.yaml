defaults:
  - run_schema
  - shared/training@_global_
  - ensemble: default
  - shared/scoring@_global_
  - shared/tuning@_global_
  - shared/comparing@_global_
  - shared/ignoring@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

train:
  text: null       # tokenised, one sentence a line; or several corpora, [A,B]
  weights: null    # how much of each corpus an epoch draws, as in [1,0.2]
  source: null     # for Model 1: the source side of a bitext; or several files, [A,B]
  target: null     # its translation, line by line; by default, train.text
model: null        # models to use instead of training one from train.text
dev:
  nbest: ???       # the list to tune on
  refs: ???        # its references; or several files, [A,B]
  text: null       # held-out text for training; by default, dev.refs
  source: null     # for Model 1: the source sentence of each list, one a line
test:
  nbest: ???       # the list to rerank
  refs: null       # its references, to report on it
  source: null     # as dev.source
out: ???           # a folder for the model, the rescored lists, the weights and the best hypotheses

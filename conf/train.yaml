defaults:
  - train_schema
  - shared/training@_global_
  - ensemble: default
  - shared/shards@_global_
  - shared/units@_global_
  - shared/models@_global_
  - shared/sentences@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

train:
  text: ???        # tokenised, one sentence a line; or several corpora, [A,B]
  source: null     # the lines that the text translates, for networks that read them too
  weights: null    # how much of each corpus an epoch draws, as in [1,0.2]
dev:
  text: ???        # held-out text for early stopping and the mixture's weights; or several, [A,B]
  source: null     # as train.source
out: ???           # the model folder to write

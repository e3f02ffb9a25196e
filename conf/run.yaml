defaults:
  - run_schema
  - shared/training@_global_
  - ensemble: default
  - shared/scoring@_global_
  - shared/tuning@_global_
  - shared/comparing@_global_
  - shared/ignoring@_global_
  - shared/transcripts@_global_
  - shared/references@_global_
  - shared/units@_global_
  - shared/reading@_global_
  - shared/models@_global_
  - shared/sentences@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

train:
  text: null       # tokenised, one sentence a line; or several corpora, [A,B]
  weights: null    # how much of each corpus an epoch draws, as in [1,0.2]
  source: null     # the source side of a bitext, for a source-aware model and Model 1; or several, [A,B]
  target: null     # its translation, line by line; by default, train.text
model: null        # models to use instead of training one from train.text: folders, ARPA or KenLM files, hf:NAME
dev:
  nbest: ???       # the list to tune on
  refs: null       # its references, or several files, [A,B]; by default, the list's own
  manifest: null   # NeMo's, for its beams
  text: null       # held-out text for training; by default, dev.refs
  source: null     # the source sentence of each list, one a line
test:
  nbest: ???       # the list to rerank
  refs: null       # its references, to report on it
  manifest: null   # as dev.manifest
  source: null     # as dev.source
source_aware: true # with train.source, also train networks that read the source
overwrite: false   # replace an earlier run in out=, even if that deletes a model that this one does not remake
out: ???           # a folder for the model, the rescored lists, the weights and the best hypotheses

defaults:
  - mix_schema
  - shared/units@_global_
  - shared/sentences@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

model: ???         # model folders, ARPA files or KenLM binaries, [A,B]
dev:
  text: null       # held-out text, to which the weights are fitted; or several files, [A,B]
  source: null     # the lines that it translates, if a model is source-aware
weights: null      # instead of dev.text, a weight for each model, as in [0.7,0.3]
out: ???           # the model folder to write

defaults:
  - score_schema
  - shared/units@_global_
  - shared/models@_global_
  - shared/sentences@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

model: ???         # a model folder, an ARPA file, a KenLM binary or hf:NAME; or several, [A,B]
text: ???          # tokenised; every line gets a score, a blank one too
source: null       # the lines that the text translates, for a source-aware model

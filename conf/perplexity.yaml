defaults:
  - perplexity_schema
  - shared/units@_global_
  - shared/models@_global_
  - shared/sentences@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

model: ???         # a model folder, an ARPA file, a KenLM binary or hf:NAME; or several, [A,B]
text: ???          # tokenised, one sentence a line; several files are joined
source: null       # the lines that the text translates, for a source-aware model

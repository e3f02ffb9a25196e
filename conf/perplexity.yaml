defaults:
  - perplexity_schema
  - shared/common@_global_
  - shared/quiet
  - _self_

model: ???         # a model folder, an ARPA file or a KenLM binary; or several, [A,B]
text: ???          # tokenised, one sentence a line; several files are joined
lowercase: false   # score the text in lower case

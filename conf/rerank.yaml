defaults:
  - rerank_schema
  - shared/common@_global_
  - shared/quiet
  - _self_

nbest: ???         # a Moses n-best list
out: ???           # the best hypothesis of each sentence, one a line
weights: null      # from `cslm tune`, or a moses.ini; by default the first pass decides
run: null          # or a folder from `cslm run`, whose models and weights are applied

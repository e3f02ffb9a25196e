defaults:
  - rescore_schema
  - shared/scoring@_global_
  - shared/shards@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

nbest: ???         # a Moses n-best list; it may be .gz, .bz2 or .xz
model: null        # a model folder, an ARPA file or a KenLM binary; or several, [A,B]
out: ???           # the list with its new features
source: null       # each list's source sentence, one a line: for source-aware models and Model 1
train:
  source: null     # for Model 1: the source side of a bitext; or several files, [A,B]
  target: null     # its translation, line by line

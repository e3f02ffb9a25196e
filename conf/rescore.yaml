defaults:
  - rescore_schema
  - shared/scoring@_global_
  - shared/shards@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

nbest: ???         # a Moses n-best list; it may be .gz, .bz2 or .xz
model: ???         # a model folder, an ARPA file or a KenLM binary; or several, [A,B]
out: ???           # the list with its new features

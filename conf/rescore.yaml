defaults:
  - rescore_schema
  - shared/scoring@_global_
  - shared/shards@_global_
  - shared/units@_global_
  - shared/reading@_global_
  - shared/models@_global_
  - shared/sentences@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

nbest: ???         # an n-best file or folder; - is standard input
model: null        # a model folder, an ARPA file, a KenLM binary or hf:NAME; or several, [A,B]
out: ???           # the list with its new features; - is standard output
out_format: null   # moses or jsonl; by default as the name's suffix says, and else jsonl only for JSON Lines
manifest: null     # NeMo's, for its beams
source: null       # each list's source sentence, one a line: for source-aware models and Model 1
train:
  source: null     # for Model 1: the source side of a bitext; or several files, [A,B]
  target: null     # its translation, line by line

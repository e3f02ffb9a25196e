defaults:
  - rerank_schema
  - shared/units@_global_
  - shared/reading@_global_
  - shared/models@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

nbest: ???         # an n-best file or folder; - is standard input
out: ???           # the best hypothesis of each sentence, one a line; - is standard output
manifest: null     # NeMo's, for its beams
weights: null      # from `cslm tune`, or a moses.ini; by default the first pass decides
run: null          # or a folder from `cslm run`, whose models and weights are applied
source: null       # the source sentence of each list, if a model or feature of the run reads it
mbr: false         # choose the highest expected BLEU (minimum Bayes risk), not the highest score
mbr_scale: 10.0    # multiplies the scores before they become posteriors; higher is nearer to mbr=false
ids: null          # start each line with its sentence id; by default, unless the ids are line numbers

defaults:
  - tune_schema
  - shared/tuning@_global_
  - shared/comparing@_global_
  - shared/ignoring@_global_
  - shared/reading@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

nbest: ???         # the dev list, usually rescored; or those of several decoder runs, oldest first, [A,B]
refs: null         # one line for each of its sentences, or several files, [A,B]; by default, the list's own
manifest: null     # NeMo's, for its beams
join_subwords: false # compare with the references in whole words, without @@ and ▁
out: ???           # the weights to write, as JSON
init: null         # weights or a moses.ini to start from

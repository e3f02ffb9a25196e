defaults:
  - tune_schema
  - shared/tuning@_global_
  - shared/comparing@_global_
  - shared/ignoring@_global_
  - shared/transcripts@_global_
  - shared/reading@_global_
  - shared/sentences@_global_
  - shared/references@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

nbest: ???         # the dev list, usually rescored; or those of several decoder runs, oldest first, [A,B]
refs: null         # one line for each of its sentences, or several files, [A,B]; by default, the list's own
manifest: null     # NeMo's, for its beams
join_subwords: null # compare in whole words, without @@, ▁ and ##; by default, if either side has pieces
unescape: null     # undo Moses's escapes, such as &apos;; by default, if only one side has them
out: ???           # the weights to write, as JSON
init: null         # weights or a moses.ini to start from

defaults:
  - evaluate_schema
  - shared/comparing@_global_
  - shared/ignoring@_global_
  - shared/transcripts@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

hyp: ???           # one hypothesis a line
refs: ???          # one reference a line; or several files, [A,B]
baseline: null     # other hypotheses to compare with
join_subwords: null # compare in whole words, without @@, ▁ and ##; by default, if either side has pieces
unescape: null     # undo Moses's escapes, such as &apos;; by default, if only one side has them
ids: null          # whether each line starts with its sentence's name; by default, told from the files
ignore_undecoded: false # leave out a reference that has no hypothesis, instead of counting its words as deleted
resamples: 1000    # of the sentences, for intervals and p-values

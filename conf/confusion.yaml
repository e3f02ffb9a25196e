defaults:
  - confusion_schema
  - shared/hearing@_global_
  - shared/comparing@_global_
  - shared/ignoring@_global_
  - shared/transcripts@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

input: ???         # lattices, a folder of lattices or meshes, confusion networks or an n-best list
out: null          # the networks, in Moses's format; any ids go beside them, in OUT.ids
consensus: null    # a file for each network's likeliest words
refs: null         # transcripts, for error rates; or several files, [A,B]
join_subwords: null # compare in whole words, without @@, ▁ and ##; by default, if either side has pieces
unescape: null     # undo Moses's escapes, such as &apos;; by default, if only one side has them
ignore_undecoded: false # leave out the transcripts that have no utterance; by default, their words count as deleted
check_references: true # refuse transcripts that seem to be of other utterances

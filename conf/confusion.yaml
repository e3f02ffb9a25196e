defaults:
  - confusion_schema
  - shared/hearing@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

input: ???         # lattices, a folder of HTK lattices, confusion networks or an n-best list
out: null          # the networks, in Moses's format
consensus: null    # a file for each network's likeliest words
refs: null         # transcripts, one a line, for error rates

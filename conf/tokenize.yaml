defaults:
  - tokenize_schema
  - shared/common@_global_
  - shared/quiet
  - _self_

system: ???        # a folder that build wrote
text: ???          # one sentence a line
out: ???           # a file for the words, a sentence a line
side: target       # or source
undo: false        # join the words into readable text, as translate does

defaults:
  - recase_schema
  - shared/restoring@_global_
  - shared/models@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

text: ???          # one sentence a line
out: ???           # a file for the cased text
ids: null          # whether each line starts with its id; by default, told from the file
order: 4           # of the estimated model

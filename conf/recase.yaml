defaults:
  - recase_schema
  - shared/restoring@_global_
  - shared/models@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

text: ???          # one sentence a line
out: ???           # a file for the cased text
order: 4           # of the estimated model

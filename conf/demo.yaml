defaults:
  - demo_schema
  - shared/models@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

out: null          # a folder in which to keep the sample and the results

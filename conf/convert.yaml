defaults:
  - convert_schema
  - shared/common@_global_
  - shared/quiet
  - _self_

system: ???        # a phrase-based moses.ini, or a system folder
out: ???           # a folder for the other form

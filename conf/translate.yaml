defaults:
  - translate_schema
  - shared/shards@_global_
  - shared/hearing@_global_
  - shared/spelling@_global_
  - shared/models@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

system: ???        # a folder that build wrote, or a phrase-based moses.ini
source: ???        # one sentence a line, as raw as the system's training text; or lattices, or networks
out: ???           # a translation for each line
model: null        # a CSLM to use in the search, or several; it takes LM0's weight unless weights= is given
hypotheses: null   # write tokenised Moses n-best lists instead, of up to so many; the most is 5000
distinct: false    # list each string once, with its best derivation
weights: null      # other weights for the system's features: a file that tune wrote, or a moses.ini
recase: false      # restore case, with the model that build made beside a lower-cased system
case_model: null   # or with this one
respell: true      # bring the source into the system's case and tokenisation; refuse one that it hardly knows
stack: null        # these four replace the system's own limits; `cslm build --help` explains them
table_limit: null
distortion_limit: null
jump_limit: null

defaults:
  - build_schema
  - shared/system@_global_
  - shared/tuning@_global_
  - shared/ignoring@_global_
  - shared/hearing@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

train:
  source: ???      # one sentence a line; or several corpora, [A,B]
  target: ???      # its translation, line by line
  alignment: null  # your own i-j links, a line for each pair; needs tokenize=none
  tags: null       # for tuples: a tag for each target word; needs tokenize=none
added:
  source: null     # more training sentences, which count once for each reference
  refs: null       # their references, [A,B]
dev:
  source: ???      # the sentences to tune on; or lattices or confusion networks, to tune for those
  refs: ???        # their references; or several files, [A,B]
second_dev:
  source: null     # tuning continues on these
  refs: null
out: ???           # the system folder to write
kind: phrase       # or tuple
lm_text: null      # more target text for the system's own language model
extra_tables: null # phrase tables in Moses's text form
extra_models: null # more language models: ARPA files, KenLM binaries or model folders
word_maps: null    # for the first extra models, a file each of lines such as "Paris paris"
lowercase_models: null # more language models, which are asked in lower case
ignore_undecoded: false # leave out dev references that have no source; by default, their words count as missed
allow_unknown: false # take an extra model even if it knows almost none of the target words
respell: true      # match dev's source to the system's case and tokenisation, and the system to extra_models

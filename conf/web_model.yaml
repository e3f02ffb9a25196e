defaults:
  - web_model_schema
  - shared/sentences@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

counts: ???        # the collection's folder, or files of 'words<TAB>count' lines, [A,B]
text: ???          # the task's tokenised text; or several files, [A,B]
out: ???           # the ARPA file to write
order: 5           # of the n-grams to read, and of the model
bigram_share: 0.75 # how many of an n-gram's bigrams the text must have; it must have all its words
lowercase: false   # fold the case of the counts and the text
corpus: null       # a file for the text that the n-grams are spelled out as

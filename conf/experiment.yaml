defaults:
  - experiment_schema
  - shared/corpus@_global_
  - ensemble: default
  - shared/system@_global_
  - data: ???
  - shared/tuning@_global_
  - shared/ignoring@_global_
  - shared/models@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

# data=NAME chooses a corpus: tanaka-ja-en, tatoeba-it-en, tatoeba-zh-en, tatoeba-ar-en, fisher-es-en,
# sample, or your own
# setup=paper takes the 2006 paper's settings. ensemble=default|fast|paper chooses the networks, and
# ensemble.KEY=VALUE changes them (--cfg job lists the keys).
out: ???           # a folder for every stage's output and for the tables; corpora and kinds may share it
study: null        # rescoring, the 2006 paper's; or the 2007 paper's lattices, punctuation or resources; or
                   # several, [A,B]. By default lattices if the corpus has them, or else rescoring.
kind: [phrase, tuple] # the systems to build; or one
source_aware: true # also train networks that read the source, for a column of their own
hypotheses: 1000   # in each n-best list
distinct: true     # list each string once
replace: null      # the feature whose place the CSLM takes, such as LM0
monotone_phrases: [] # the source languages whose phrase system keeps the word order
lowercase: true    # lower-case both sides
tokenize: ${data.tokenize} # as the corpus says
metric: bleu       # as in the papers; or nist, chrf, wer, mwer, mper or cer
ignore_case: false # compare with the references in lower case
ignore_punctuation: false # compare with the references without punctuation

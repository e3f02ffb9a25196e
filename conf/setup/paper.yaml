# @package _global_
# The settings of Schwenk, Costa-jussà and Fonollosa 2006, sections 2 and 4.
defaults:
  - override /ensemble: paper

symmetrize: grow-diag-final-and
single_words: false
lexical: model1
reordering: false
tuple_order: 4
stack: 50
distortion_limit: 5
jump_limit: 3
monotone_phrases: [it]
source_aware: false
distinct: false
replace: LM0
method: simplex
ignore_case: true
ignore_punctuation: true

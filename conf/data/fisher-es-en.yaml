# @package _global_
# Callhome and Fisher telephone speech, with the lattices and translations of Post et al. 2013 (CC BY-SA 3.0).
data:
  name: fisher-es-en
  language: Spanish
  source: es
  target: en
  refs: [en.0, en.1, en.2, en.3]
  one_best: 1best.es
  lattices: plf
  oracle: oracle.es

# The two languages order words alike, and dev has 4,000 utterances.
stack: 50
distortion_limit: 4
tuning_hypotheses: 50
iterations: 8

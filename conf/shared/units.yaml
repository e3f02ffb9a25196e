defaults:
  - /shared/spelling@_global_
  - _self_

join_subwords: false # undo the @@ of BPE and the ▁ of SentencePiece, in the words that a model sees

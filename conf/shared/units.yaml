defaults:
  - /shared/spelling@_global_
  - _self_

join_subwords: null # likewise, undo the @@ of BPE and the ▁ of SentencePiece
characters: null   # likewise, split Chinese, Japanese and other scripts without spaces into characters
split_punctuation: null # likewise, make the marks at a word's ends words of their own
strip_punctuation: null # likewise, leave those marks out

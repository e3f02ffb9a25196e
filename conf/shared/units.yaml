lowercase: false   # these four change what a model sees, and never the output; a trained model records them
uppercase: false
join_subwords: false # undo the @@ of BPE and the ▁ of SentencePiece
unescape: false    # undo Moses's escapes, such as &apos;

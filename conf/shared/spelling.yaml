lowercase: null    # change the words that a model sees, and never the output; by default, if that makes them known
uppercase: null    # likewise
unescape: null     # likewise, undo Moses's escapes, such as &apos;
allow_unknown: false # score a text even if the model knows almost none of its words

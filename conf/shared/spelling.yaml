lowercase: false   # change the words that a model sees, and never the output; a trained model records this
uppercase: false   # likewise
unescape: false    # likewise, undo Moses's escapes, such as &apos;

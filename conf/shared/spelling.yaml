lowercase: false   # these change the words that model= sees, and never the output; a trained model records them
uppercase: false
unescape: false    # undo Moses's escapes, such as &apos;

replace: null      # the feature whose place the score takes, such as LM0
members: false     # a feature for each member of the mixture instead of one
lowercase: false   # score the hypotheses in lower case; the output keeps its own

replace: null      # the feature whose place the score takes, such as LM0
members: false     # a feature for each member of the mixture instead of one
features: null     # fbk (the first seven), monolingual (the last six), or a list of: model1,
                   # inverse_model1, ngram_frequency, rank, duplicates, ngram_posterior, length_posterior,
                   # word_count
posterior_scale: 1.0 # multiplies the totals before they become posteriors

# The lowest perplexity: a long context, and a softmax in two levels.
# It takes every key's default, which `cslm train --help` shows.

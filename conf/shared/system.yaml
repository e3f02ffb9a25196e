tokenize: moses    # or none, for text that is tokenised already
lowercase: false   # lower-case both sides, and so the output
characters: null   # split Japanese, Thai and the like into characters; by default, if they lack spaces
source_language: null # a code such as it, for the tokeniser; by default the file's suffix, or else en
target_language: null
align_lowercase: true # align the words without their case
symmetrize: grow-diag-final-and # or intersection, union, grow-diag, grow-diag-final; or pool several, [A,B]
phrase_length: 7   # words on either side, up to 8
single_words: true # add the direct alignment's links as phrases of one word
lexical: links     # a phrase's lexical scores: links, as in Moses, or model1
reordering: true   # lexicalised reordering of phrases, msd-bidirectional-fe
table_per_corpus: false # a phrase table for each file of train.source
combine: alternatives # several tables each offer their own pairs; or intersection, scored by all
order: 4           # of the target language model
tuple_order: 3     # of the model over tuples
stack: 200         # hypotheses kept for each number of source words
table_limit: 20    # translations tried for each source phrase and table; 0 is all
distortion_limit: 14 # the longest jump, in words; 0 is monotone, and -1 the most there can be
jump_limit: -1     # the most jumps in a sentence; -1 is any number
iterations: 15     # the most rounds of tuning and decoding again; 0 keeps the starting weights
tuning_hypotheses: 200 # for each dev sentence in each round

tokenize: none     # a sacrebleu tokeniser for hypotheses and references, such as 13a

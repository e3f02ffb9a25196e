tokenize: null     # a sacrebleu tokeniser for hypotheses and references, or none; by default, 13a for raw text

model: null        # a model folder, an ARPA file or a KenLM binary
train:
  text: null       # or text to estimate a back-off model from; or several files, [A,B]
tokenize: none     # or moses, to split raw text into words and join the output again
language: en       # for that tokeniser

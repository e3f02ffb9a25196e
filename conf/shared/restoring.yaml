model: null        # a model folder, an ARPA file or a KenLM binary
train:
  text: null       # or text to estimate a back-off model from; or several files, [A,B]
tokenize: null     # moses splits the text into words and joins the output; none splits nothing; by default, the
                   # models see split words, and the output keeps the input's
language: en       # for that tokeniser
respell: true      # show the model words in its own case and tokenisation; refuse a text that it hardly knows

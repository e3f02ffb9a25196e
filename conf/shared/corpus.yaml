data:              # data=NAME fills these in
  root: null       # the folder that holds the corpus's folder
  name: ???        # the corpus's folder
  language: null   # what the tables call it
  source: ???      # the suffix of train, dev and test, which is also the language's code
  target: ???
  refs: []         # the suffixes of several references for dev and test, as in [en.0,en.1]
  tokenize: moses  # or none, if the files are tokenised already
  url: null        # where to download the files that are not under root
  sha256: {}       # each file's checksum, for the download
  one_best: null   # for speech: the suffixes of dev's and test's best transcripts, lattices and oracle paths
  lattices: null
  oracle: null
  other_text: []   # for study=resources: files under root for a second language model
  counted_text: [] # and those whose counts stand in for Web 1T's

input_format: null # by default recognised: text, plf, slf, cn (Moses's networks) or mesh; or nbest, for a list
ids: null          # whether each line of a text starts with its id; by default, told from the file
plf_scores: null   # logs or probabilities; by default, told from the whole file
lattice_scale: null # multiplies scores before they become posteriors; by default 1, and 1/lmscale for SLF
acoustic_scale: null # the weight of acoustic scores beside the language model's, in SLF and Kaldi's lists
manifest: null     # for NeMo's beams: their manifest
beam_size: null    # and the rows of each utterance; by default, told from the manifest
least_posterior: 0.001 # a less likely word leaves its column
most_empty: 0.99   # a column goes if its empty word is likelier than this

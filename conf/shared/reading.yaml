format: null       # by default recognised: moses, marian, joshua, cdec, fairseq, fairseq-tokens, espnet, kaldi,
                   # nemo, mlm-scoring, hyporadise or jsonl
beam_size: null    # the rows of each utterance in NeMo's beams; by default, told from the manifest
acoustic_scale: null # the weight of Kaldi's acoustic cost in the first pass; by default, 1/12

format: null       # by default recognised: moses, marian, joshua, cdec, fairseq, fairseq-tokens, espnet, kaldi,
                   # nemo, mlm-scoring, hyporadise or jsonl
beam_size: null    # the rows of each utterance in NeMo's beams; by default, told from the manifest
acoustic_scale: null # the weight of Kaldi's acoustic cost in the first pass; by default, one that fits its ranks
rank_by: null      # the first pass: score, cost (lower is better) or order; by default, as the list's order says

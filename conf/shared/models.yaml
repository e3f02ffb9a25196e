memory: 1024       # megabytes to work in; a larger n-best list is scored in windows
precision: float32 # of scoring: float32 or bf16, which is less exact
fused: false       # score with the Triton kernel, on a GPU
unknown_mass: share # an unknown word gets a rare word's share of <unk>; or the whole, as in KenLM

# @package _global_
# Which size of network gives the lowest perplexity on dev? One network for each pair of sizes:
#   cslm train sweep=sizes train.text=train.en dev.text=dev.en out=sizes/model summary=sizes.svg
hydra:
  sweeper:
    params:
      ensemble.projections: "[64],[128],[256]"
      ensemble.hidden: 160,320,640

defaults:
  - train_schema
  - shared/training@_global_
  - ensemble: default
  - shared/common@_global_
  - shared/quiet
  - _self_

dev:
  text: ???        # held-out text for early stopping and the mixture's weights; or several, [A,B]
out: ???           # the model folder to write

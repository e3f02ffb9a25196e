defaults:
  - punctuate_schema
  - shared/restoring@_global_
  - shared/hearing@_global_
  - shared/spelling@_global_
  - shared/models@_global_
  - shared/common@_global_
  - shared/quiet
  - _self_

input: ???         # text, lattices or confusion networks
out: ???           # a file for the marked text or networks
networks: null     # write networks with all the likely marks, not text; by default, unless the input is text
strong: ".?!"      # the marks of the first pass, a character each
weak: ",;:"        # those of the second
order: 3           # of the estimated model

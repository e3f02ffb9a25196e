"""A stand-in for a CUDA GPU, so that the code for one is tested on machines without one.

Inside `installed()`, `device="cuda"` gives tensors whose values are computed by the CPU. They refuse what
CUDA's tensors refuse, and their operations and the host's waits are counted. The stand-in says nothing about
speed, about how CUDA's kernels round, or about races between streams.
"""

from tests.cuda.stand_in.gpu import GPU, Counts
from tests.cuda.stand_in.patches import installed

__all__ = ["GPU", "Counts", "installed"]

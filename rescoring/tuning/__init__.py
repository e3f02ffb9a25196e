"""Finding, storing and applying the weights of an n-best list's features."""

from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.pooling import read_pool
from rescoring.tuning.search import METHODS, Search
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import Weights

__all__ = ["METHODS", "Search", "Tuner", "Weights", "first_pass_weights", "read_pool", "read_weights"]

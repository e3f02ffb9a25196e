"""The optimiser of the word tables, where a step has gradients for only some of their rows.

It is RMSprop with one mean square for each row, and with AdamW's decoupled weight decay. Without momentum,
a row that has no gradient does not move, so a step need not touch it. AdamW would also keep two more
numbers for every weight.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

from cslm.neural.network import Network
from cslm.training.active_words import WORD_TABLES, ActivePart
from cslm.training.optimizers import SQUARES_MEMORY, weight_groups

_EPSILON = 1e-8
_RATE_FACTOR = 3  # a word is seen seldom, and learns best with longer steps than the layers take
_STEPS_BETWEEN_DECAYS = 16  # decay passes over whole tables, so it is saved up


class RowOptimizer:
    """Updates the word tables of `network`.

    Args:
        network: The whole network, on the device where it trains.
        weight_decay: For the tables that decay.
        mean_squares: Its `mean_squares` at a checkpoint, or nothing at the start.
    """

    def __init__(self, network: Network, weight_decay: float, mean_squares: Mapping[str, Tensor]) -> None:
        self._tables = {name: table for name, table in network.named_parameters() if name in WORD_TABLES}
        self._decayed = [self._tables[name] for name in weight_groups(network)[0] if name in self._tables]
        self._weight_decay = weight_decay
        self.mean_squares = {  # [rows] for each table
            name: mean_squares.get(name, torch.zeros(len(table))).to(table.device)
            for name, table in self._tables.items()
        }

    @torch.no_grad()
    def step(self, part: ActivePart, rate: float, number: int) -> None:
        """Apply the gradients of `part` as step `number`, from 1. `rate` is that of the other layers."""
        for name, gradient in part.gradients().items():
            rows, mean_squares = part.rows[name], self.mean_squares[name]
            by_row = gradient.view(len(rows), -1)
            squares = torch.linalg.vector_norm(by_row, dim=1).square_() / by_row.shape[1]
            mean_squares.mul_(SQUARES_MEMORY).index_add_(0, rows, squares, alpha=1 - SQUARES_MEMORY)
            sizes = (mean_squares[rows] / (1 - SQUARES_MEMORY**number)).sqrt_().add_(_EPSILON)
            by_row.mul_((-_RATE_FACTOR * rate / sizes)[:, None])
            self._tables[name].index_add_(0, rows, gradient)
        if number % _STEPS_BETWEEN_DECAYS == 0:
            for table in self._decayed:
                table.mul_((1 - rate * self._weight_decay) ** _STEPS_BETWEEN_DECAYS)

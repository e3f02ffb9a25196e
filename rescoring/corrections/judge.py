"""A few small networks that turn a change's evidence into the log odds that it is right."""

from typing import NamedTuple

import numpy as np

_NETWORKS, _HIDDEN = 4, 32
_STEPS, _BATCH, _RATE = 600, 512, 0.01
_PRIOR = 3.0  # the penalty on the squared weights, against the summed loss of the examples


class Judge(NamedTuple):
    """The mean of several networks is one network with all their hidden units."""

    hidden: np.ndarray  # (evidence + 1, units); the last row is the bias
    output: np.ndarray  # (units,)
    direct: np.ndarray  # (evidence + 1,)

    def log_odds(self, evidence: np.ndarray) -> np.ndarray:
        """For each row of `evidence`."""
        units = np.maximum(evidence @ self.hidden[:-1] + self.hidden[-1], 0.0)
        return units @ self.output + evidence @ self.direct[:-1] + self.direct[-1]


def fitted_judge(evidence: np.ndarray, targets: np.ndarray, weights: np.ndarray, seed: int) -> Judge:
    """Train by Adam on the cross-entropy.

    Args:
        evidence: A row for each change.
        targets: 1 for a change that is right, 0 for one that is wrong, and between for one that is partly so.
        weights: How much each change counts.
        seed: Of the first weights and of the batches.
    """
    import torch

    mean, scale = evidence.mean(axis=0), evidence.std(axis=0) + 0.05
    inputs = torch.from_numpy(
        np.column_stack([(evidence - mean) / scale, np.ones(len(evidence), np.float32)])
    )
    wanted, width = torch.from_numpy(targets).float(), inputs.shape[1]
    # Most changes are plainly wrong, so the others are drawn more often, and count less each time.
    chances = np.where(targets > 0, 4.0, 1.0)
    chances /= chances.sum()
    counts = torch.from_numpy(weights / (chances * len(chances))).float()
    batches = torch.from_numpy(np.random.default_rng(seed).choice(len(chances), (_STEPS, _BATCH), p=chances))
    generator = torch.Generator().manual_seed(seed)
    hidden = torch.randn(width, _NETWORKS * _HIDDEN, generator=generator) / width**0.5
    output = torch.randn(_NETWORKS * _HIDDEN, generator=generator) * 0.05
    direct = torch.zeros(width, _NETWORKS)
    parameters = [each.requires_grad_() for each in (hidden, output, direct)]
    optimizer = torch.optim.Adam(parameters, _RATE)
    for step, rows in enumerate(batches):
        batch = inputs[rows]
        log_odds = ((batch @ hidden).relu() * output).view(_BATCH, _NETWORKS, _HIDDEN).sum(2) + batch @ direct
        losses = torch.nn.functional.softplus(log_odds) - wanted[rows, None] * log_odds
        penalty = hidden.square().sum() + output.square().sum() + direct[:-1].square().sum()
        optimizer.zero_grad()
        ((losses.sum(1) * counts[rows]).mean() + _PRIOR * penalty / len(inputs)).backward()
        optimizer.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        optimizer.step()

    def unscaled(matrix: torch.Tensor) -> np.ndarray:
        values = matrix.detach().double().numpy()
        scaled = values[:-1] / scale[:, None]
        return np.vstack([scaled, values[-1] - mean @ scaled])

    return Judge(
        unscaled(hidden), output.detach().double().numpy() / _NETWORKS, unscaled(direct).mean(axis=1)
    )

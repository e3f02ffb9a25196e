"""A few small networks that turn a change's evidence into the log odds that it is right.

They are so small that a framework's import and overhead would cost several times their training.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

_NETWORKS, _HIDDEN = 4, 32
_BATCH, _MOST_STEPS = 256, 2000
_STEPS_PER_ROOT = 5  # of the number of changes: few need many epochs, and many need few
_RATE, _MOMENTUM, _SQUARES_MOMENTUM = 0.01, 0.9, 0.99  # Adam's
_PRIOR = 10.0  # the precision of the Gaussian prior on each weight
_USUAL_LOG_ODDS = -2.0


class Judge(NamedTuple):
    """One or more networks, each with a hidden layer and a direct path. Their log odds are averaged."""

    hidden: np.ndarray  # (evidence + 1, networks * units); the last row is the bias
    output: np.ndarray  # (networks, units)
    direct: np.ndarray  # (evidence + 1, networks)

    def log_odds(self, evidence: np.ndarray) -> np.ndarray:
        """For each row of `evidence`."""
        return self.forward(_with_ones(evidence))[1].mean(axis=1)

    def forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The hidden units (rows, networks, units), and each network's log odds (rows, networks)."""
        units = np.maximum(inputs @ self.hidden, 0).reshape(len(inputs), *self.output.shape)
        return units, np.einsum("rnu,nu->rn", units, self.output) + inputs @ self.direct

    def gradient(self, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> "Judge":
        """The gradient of each network's cross-entropy, summed over the rows with these `weights`."""
        units, log_odds = self.forward(inputs)
        errors = (expit(log_odds) - targets[:, None]) * weights[:, None]
        at_units = (errors[:, :, None] * self.output * (units > 0)).reshape(len(inputs), -1)
        return Judge(inputs.T @ at_units, np.einsum("rn,rnu->nu", errors, units), inputs.T @ errors)


def fitted_judge(evidence: np.ndarray, targets: np.ndarray, weights: np.ndarray, seed: int) -> Judge:
    """Train by Adam (Kingma and Ba, 2015), at a rate that falls to zero.

    Args:
        evidence: float32, with a row for each change.
        targets: 1 for a change that is right, 0 for one that is wrong, and between for one that is partly so.
        weights: How much each change counts.
        seed: Of the first weights and of the batches.
    """
    rng, count = np.random.default_rng(seed), len(evidence)
    judge = _untrained(evidence.shape[1] + 1, rng)
    mean, scale = evidence.mean(axis=0), evidence.std(axis=0) + 0.05
    inputs, targets = _with_ones((evidence - mean) / scale), targets.astype(np.float32)
    # Most changes are plainly wrong, so the others are drawn more often, and count less each time.
    chances = np.where(targets > 0, 4.0, 1.0)
    chances /= chances.sum()
    shares = (weights / (chances * count * _BATCH)).astype(np.float32)
    steps = min(round(_STEPS_PER_ROOT * count**0.5), _MOST_STEPS)
    means, squares = ([np.zeros_like(each) for each in judge] for _ in range(2))
    for step, rows in enumerate(rng.choice(count, (steps, _BATCH), p=chances), 1):
        rate = _RATE * (1 - step / steps) * (1 - _SQUARES_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
        gradients = judge.gradient(inputs[rows], targets[rows], shares[rows])
        for values, gradient, average, square in zip(judge, gradients, means, squares, strict=True):
            gradient += _PRIOR / count * values
            average += (1 - _MOMENTUM) * (gradient - average)
            square += (1 - _SQUARES_MOMENTUM) * (gradient * gradient - square)
            values -= rate * average / (np.sqrt(square) + 1e-8)

    def unscaled(matrix: np.ndarray) -> np.ndarray:
        scaled = matrix[:-1].astype(np.float64) / scale[:, None]
        return np.vstack([scaled, matrix[-1] - mean @ scaled])

    return Judge(unscaled(judge.hidden), judge.output.astype(np.float64), unscaled(judge.direct))


def _untrained(width: int, rng: np.random.Generator) -> Judge:
    direct = np.zeros((width, _NETWORKS), np.float32)
    direct[-1] = _USUAL_LOG_ODDS
    hidden = rng.standard_normal((width, _NETWORKS * _HIDDEN), np.float32) / width**0.5
    return Judge(hidden, rng.standard_normal((_NETWORKS, _HIDDEN), np.float32) * 0.05, direct)


def _with_ones(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows, np.ones(len(rows), rows.dtype)])

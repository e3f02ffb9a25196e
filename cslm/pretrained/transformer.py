"""A transformer's log probability of each token: over trees of prefixes if it can, or in padded batches."""

import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cslm.neural.softmax import CPU_TILING, GPU_TILING, Softmax, TiledSoftmax
from cslm.pretrained.prefixes import Tokens, Tree, cut_into_trees
from cslm.pretrained.windows import sliding_windows
from cslm.runtime.compute import Compute

_CPU_TOKENS, _GPU_TOKENS = 512, 2048  # at once: attention within a tree grows with the square
_CONTEXT_KEYS = ("max_position_embeddings", "max_seq_len")
_WINDOW_KEY_ENDS = ("window", "window_size", "attention_chunk_size")
_TOLERANCE = 1e-3

_log = logging.getLogger(__name__)


class Transformer:
    """Scores sequences of token ids.

    Args:
        network: A causal model of the transformers package.
        compute: Where it runs.
        start_tokens: How many tokens open every sequence, and so every sliding window too.
    """

    def __init__(self, network: Any, compute: Compute, start_tokens: int = 1) -> None:
        self._network, self._compute = network.requires_grad_(False).eval().to(compute.device), compute
        self._start_tokens = start_tokens
        self._tokens_at_once = _CPU_TOKENS if compute.on_cpu else _GPU_TOKENS
        config = network.config.get_text_config()  # a model that also sees images nests it
        self.context = _smallest(config, _CONTEXT_KEYS) - _reserved_positions(network)
        # Beyond its window a model masks by its own rule, which knows nothing of trees.
        window = _smallest(config, [key for key in config.to_dict() if key.endswith(_WINDOW_KEY_ENDS)])
        self.most_nodes = min(self._tokens_at_once, self.context, window)

    def log_probs(self, sequences: Sequence[Tokens]) -> list[np.ndarray]:
        """For each sequence, the log probabilities of all its tokens but the first."""
        windows = [sliding_windows(tokens, self.context, self._start_tokens) for tokens in sequences]
        found = self._each_once({tuple(window.tokens) for each in windows for window in each})
        return [
            np.concatenate([found[tuple(window.tokens)][-window.predicted :] for window in each])
            for each in windows
        ]

    def _each_once(self, sequences: set[tuple[int, ...]]) -> dict[tuple[int, ...], np.ndarray]:
        distinct = sorted(map(list, sequences), key=lambda tokens: (tokens[:-1], tokens[-1]))
        most = self.most_nodes + 1 if self.shares_prefixes else 0
        short, long = [
            [tokens for tokens in distinct if (len(tokens) > most) == is_long] for is_long in (0, 1)
        ]
        long.sort(key=len)
        return dict(zip(map(tuple, short + long), self.in_trees(short) + self.in_batches(long), strict=True))

    def in_trees(self, sequences: Sequence[Tokens]) -> list[np.ndarray]:
        """`log_probs`, with each shared prefix computed once. Sorted sequences share the most."""
        return self._in_parts(self._tree, sequences, cut_into_trees(sequences, self.most_nodes))

    def in_batches(self, sequences: Sequence[Tokens]) -> list[np.ndarray]:
        """`log_probs` in padded batches, for sequences that are sorted by length."""
        cuts, start = [], 0
        for stop in range(1, len(sequences) + 1):
            if stop == len(sequences) or (stop + 1 - start) * len(sequences[stop]) > self._tokens_at_once:
                cuts.append(slice(start, stop))
                start = stop
        return self._in_parts(self._batch, sequences, cuts)

    @torch.inference_mode()
    def distribution(self, tokens: Tokens) -> np.ndarray:
        """The log probability of each token that could follow these."""
        window = sliding_windows([*tokens, 0], self.context, self._start_tokens)[-1].tokens[:-1]
        logits = self._network(self._tensor([window]), use_cache=False).logits
        return logits[0, -1].log_softmax(0).cpu().numpy()

    @cached_property
    def is_finite(self) -> bool:
        """Whether the weights give numbers on a small probe."""
        return not np.isnan(self.distribution([1, 2, 3])).any()

    @cached_property
    def is_causal(self) -> bool:
        """Whether a token's score ignores the tokens after it."""
        first, second = self.in_batches([[1, 2, 3, 4], [1, 2, 5, 4]])
        return abs(first[0] - second[0]) < 1e-5

    @cached_property
    def shares_prefixes(self) -> bool:
        """Whether tree scoring equals batch scoring on a small probe. Recurrence and ALiBi break that."""
        sequences = [[1, 2, 3, 4, 5, 6], [1, 2, 7, 4, 5, 6], [1, 8, 9, 3, 2, 6]]
        try:
            error = np.abs(np.subtract(self.in_trees(sequences), self.in_batches(sequences))).max()
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            error = np.inf
        if not (is_same := error < (_TOLERANCE if self._compute.precision == "float32" else 0.1)):
            _log.info(
                "a %s model cannot share prefixes, so it scores whole sentences",
                self._network.config.model_type,
            )
        return bool(is_same)

    def _in_parts(
        self, score: Callable[[Sequence[Tokens]], Tensor], sequences: Sequence[Tokens], cuts: list[slice]
    ) -> list[np.ndarray]:
        if not sequences:
            return []
        log_probs = torch.cat(self._compute.map(score, (sequences[cut] for cut in cuts))).cpu().numpy()
        return np.split(log_probs.astype(float), np.cumsum([len(tokens) - 1 for tokens in sequences[:-1]]))

    @torch.inference_mode()
    def _tree(self, sequences: Sequence[Tokens]) -> Tensor:
        tokens, depths, sees, rows = map(self._tensor, Tree.of(sequences))
        mask = torch.where(sees, 0.0, torch.finfo(torch.float32).min)[None, None]  # [1, 1, nodes, nodes]
        inputs = {"input_ids": tokens[None], "position_ids": depths[None], "attention_mask": mask}
        predicted = self._tensor([token for sequence in sequences for token in sequence[1:]])
        if not self._has_plain_logits:
            return self._network(**inputs, use_cache=False).logits[0].log_softmax(1)[rows, predicted]
        states = self._network.base_model(**inputs, use_cache=False).last_hidden_state[0]  # [nodes, features]
        return self._softmax.log_probs(states, rows, predicted)

    @torch.inference_mode()
    def _batch(self, sequences: Sequence[Tokens]) -> Tensor:
        lengths = self._tensor(list(map(len, sequences)))
        tokens = torch.nn.utils.rnn.pad_sequence(list(map(self._tensor, sequences)), batch_first=True)
        is_real = torch.arange(1, tokens.shape[1], device=tokens.device) < lengths[:, None]
        logits = self._network(tokens[:, :-1], attention_mask=is_real.long(), use_cache=False).logits
        return logits.log_softmax(2).gather(2, tokens[:, 1:, None])[..., 0][is_real]

    @cached_property
    def _has_plain_logits(self) -> bool:
        """Whether the logits equal the output layer's exactly, since a cap barely moves small ones."""
        inputs = {"input_ids": self._tensor([[1, 2, 3, 4]]), "use_cache": False}
        try:
            states = self._network.base_model(**inputs).last_hidden_state
            return torch.equal(self._network.get_output_embeddings()(states), self._network(**inputs).logits)
        except (AttributeError, RuntimeError, TypeError):
            return False

    @cached_property
    def _softmax(self) -> TiledSoftmax:
        layer = self._network.get_output_embeddings()
        # GPT-2's logits lie far below zero. Centring changes no probability, and keeps their powers in range.
        weight = layer.weight - layer.weight.mean(0)
        bias = weight.new_zeros(len(weight)) if layer.bias is None else layer.bias
        tiling = CPU_TILING if self._compute.on_cpu else GPU_TILING
        return TiledSoftmax(Softmax(weight, bias), self._compute.scoring_type, tiling)

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self._compute.device)


def _smallest(config: Any, keys: Iterable[str]) -> int:
    sizes = (getattr(config, key, None) for key in keys)
    return min((size for size in sizes if type(size) is int and size > 0), default=sys.maxsize)


def _reserved_positions(network: Any) -> int:
    """RoBERTa's positions start after the id of its padding token."""
    positions = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(positions, "padding_idx", None)
    return 0 if padding is None else padding + 1

"""A transformer's log probability of each token: over trees of prefixes if it can, or in padded batches."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cslm.neural.device_softmax import DeviceSoftmax
from cslm.neural.softmax import ScoringSoftmax, Softmax, TiledSoftmax
from cslm.pretrained.batches import (
    Batch,
    Scoring,
    layer_bytes,
    padded_batches,
    scored,
    scoring_mode,
    tokens_at_once,
    tree_batches,
)
from cslm.pretrained.prefixes import Forest, Sequences, Tokens
from cslm.pretrained.windows import Window, sliding_windows
from cslm.runtime.compute import Compute
from cslm.runtime.device_memory import upload

_TREE_NODES = 512  # attention within a tree grows with the square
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
        self._tokens_at_once = tokens_at_once(compute)
        config = network.config.get_text_config()  # a model that also sees images nests it
        self.context = longest_input(network)
        # Beyond its window a model masks by its own rule, which knows nothing of trees.
        window = _smallest(config, [key for key in config.to_dict() if key.endswith(_WINDOW_KEY_ENDS)])
        self._largest_tree = min(self.context, window)
        self.most_nodes = min(_TREE_NODES, self._largest_tree)

    def log_probs(self, sequences: Sequence[Tokens]) -> list[np.ndarray]:
        """For each sequence, the log probabilities of all its tokens but the first. Given ones have 0."""
        return self.log_probs_of_parts([sequences])

    def log_probs_of_parts(self, parts: Iterable[Sequence[Tokens]]) -> list[np.ndarray]:
        """`log_probs` of all the `parts`, end to end. While a GPU scores one, a thread draws the next.

        Prefixes are shared within a part. A sequence that recurs in another is still scored only once.
        """
        shares_prefixes = self.shares_prefixes
        windows: list[list[Window]] = []  # of each sequence
        distinct: dict[tuple[int, ...], None] = {}  # in the order of their scoring

        def batches() -> Iterator[Batch]:
            for part in parts:
                own = [sliding_windows(tokens, self.context, self._start_tokens) for tokens in part]
                new = {tuple(window.tokens) for each in own for window in each}.difference(distinct)
                ordered = sorted(new, key=lambda tokens: (tokens[:-1], tokens[-1]))
                # Each tree computes its context again, so a long one needs larger trees.
                given = max((sum(token < 0 for token in tokens) for tokens in part), default=0)
                most_nodes = min(max(self.most_nodes, 2 * given), self._largest_tree)
                longest_in_tree = most_nodes + 1 if shares_prefixes else 0
                short = [tokens for tokens in ordered if len(tokens) <= longest_in_tree]
                long = sorted((tokens for tokens in ordered if len(tokens) > longest_in_tree), key=len)
                windows.extend(own)
                distinct.update(dict.fromkeys(short + long))
                yield from tree_batches(short, most_nodes, self._tokens_at_once)
                yield from padded_batches(long, self._tokens_at_once)

        log_probs = self._scored(batches())
        found = dict(zip(distinct, log_probs, strict=True))
        return [
            np.concatenate([found[tuple(window.tokens)][-window.predicted :] for window in each])
            for each in windows
        ]

    def padded_log_probs(self, sequences: Sequences) -> list[np.ndarray]:
        """`log_probs` in padded batches, for sequences that are sorted by length."""
        return self._scored(padded_batches(sequences, self._tokens_at_once))

    @scoring_mode()
    def distribution(self, tokens: Tokens) -> np.ndarray:
        """The log probability of each token that could follow these."""
        window = sliding_windows([*tokens, 0], self.context, self._start_tokens)[-1].tokens[:-1]
        logits = self._network(self._tensor([window]), use_cache=False).logits
        return logits[0, -1].float().log_softmax(0).cpu().numpy()

    @cached_property
    def is_finite(self) -> bool:
        """Whether the weights give numbers on a small probe."""
        return not np.isnan(self.distribution([1, 2, 3])).any()

    @cached_property
    def is_causal(self) -> bool:
        """Whether a token's score ignores the tokens after it."""
        first, second = self.padded_log_probs([[1, 2, 3, 4], [1, 2, 5, 4]])
        return abs(first[0] - second[0]) < 1e-5

    @cached_property
    def shares_prefixes(self) -> bool:
        """Whether tree scoring equals batch scoring on a small probe. Recurrence and ALiBi break that."""
        sequences = [[1, 2, 3, 4, 5, 6], [1, 2, 7, 4, 5, 6], [1, 8, 9, 3, 2, 6]]
        _ = self._softmax  # a refusal of fused=true must not pass for the model's fault
        try:
            in_trees = self._scored([Batch(sequences, tree_starts=[0, 2])])
            error = np.abs(np.subtract(in_trees, self.padded_log_probs(sequences))).max()
        except torch.OutOfMemoryError:
            raise
        except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
            error = np.inf
        if not (is_same := error < (_TOLERANCE if self._compute.precision == "float32" else 0.1)):
            self._softmax = None  # whole sequences do not use its copy of the weights
            _log.info(
                "a %s model cannot share prefixes, so it scores whole sentences",
                self._network.config.model_type,
            )
        return bool(is_same)

    def _scored(self, batches: Iterable[Batch]) -> list[np.ndarray]:
        return scored(batches, Scoring(self._edge_log_probs, self._bytes_per_node), self._compute)

    @scoring_mode()
    def _edge_log_probs(self, forest: Forest, shares_prefixes: bool) -> Tensor:
        tokens, depths, ends = self._tensor(forest.nodes)  # each [trees, width]
        inputs = {"input_ids": tokens, "use_cache": False}
        if shares_prefixes:
            inputs |= {"position_ids": depths, "attention_mask": _ancestors_mask(ends, self._network.dtype)}
        else:  # padding has depth 0
            inputs["attention_mask"] = (depths == torch.arange(forest.width, device=depths.device)).long()
        if softmax := self._softmax_for(shares_prefixes):
            states = self._network.base_model(**inputs).last_hidden_state  # [trees, width, features]
            return self._of_edges(forest.edges, states.flatten(0, 1), softmax.log_probs)
        return self._of_edges(forest.edges, self._network(**inputs).logits.flatten(0, 1), _from_logits)

    def _of_edges(self, edges: np.ndarray, outputs: Tensor, log_probs: Callable[..., Tensor]) -> Tensor:
        """From the `outputs` of all nodes. Given tokens skip the softmax, which is half of GPT-2's work."""
        (scored,) = np.nonzero(edges[1] >= 0)
        if len(scored) == edges.shape[1]:
            return log_probs(outputs.float(), *self._tensor(edges))
        found = outputs.new_zeros(edges.shape[1], dtype=torch.float32)
        if not len(scored):
            return found
        nodes, rows = np.unique(edges[0, scored], return_inverse=True)
        places, *own_edges = self._tensor([scored, rows, edges[1, scored]])
        return found.index_copy_(0, places, log_probs(outputs[self._tensor(nodes)].float(), *own_edges))

    def _bytes_per_node(self, width: int, shares_prefixes: bool) -> int:
        vocabulary, features = self._network.get_input_embeddings().weight.shape
        logits = 0 if self._softmax_for(shares_prefixes) else vocabulary
        return layer_bytes(self._network.config, features, width, logits)

    def _softmax_for(self, shares_prefixes: bool) -> ScoringSoftmax | None:
        """Whole sequences take the model's own logits, unless bf16 rounds them, which fails the probe."""
        return self._softmax if shares_prefixes or self._network.dtype == torch.bfloat16 else None

    @cached_property
    def _softmax(self) -> ScoringSoftmax | None:
        """The output layer in a form that never holds all its logits, if they are plain."""
        if not self._has_plain_logits():
            return None
        layer = self._network.get_output_embeddings()
        # GPT-2's logits lie far below zero. Centring changes no probability, and keeps their powers in range.
        weight = layer.weight - layer.weight.mean(0, dtype=torch.float32)
        softmax = Softmax(weight, weight.new_zeros(len(weight)) if layer.bias is None else layer.bias.float())
        if self._compute.on_cpu:
            return TiledSoftmax(softmax, self._compute.scoring_type)
        return DeviceSoftmax(softmax, self._compute)

    @scoring_mode()
    def _has_plain_logits(self) -> bool:
        """Whether the logits equal the output layer's exactly, since a cap barely moves small ones."""
        inputs = {"input_ids": self._tensor([[1, 2, 3, 4]]), "use_cache": False}
        try:
            states = self._network.base_model(**inputs).last_hidden_state
            return torch.equal(self._network.get_output_embeddings()(states), self._network(**inputs).logits)
        except torch.OutOfMemoryError:
            raise
        except (AttributeError, RuntimeError, TypeError):
            return False

    def _tensor(self, values: Any) -> Tensor:
        return upload(np.asarray(values), self._compute.device)


def longest_input(network: Any) -> int:
    """How many tokens the network can read at once."""
    return _smallest(network.config.get_text_config(), _CONTEXT_KEYS) - _reserved_positions(network)


def _from_logits(logits: Tensor, rows: Tensor, choices: Tensor) -> Tensor:
    return logits.log_softmax(1)[rows, choices]


def _ancestors_mask(ends: Tensor, dtype: torch.dtype) -> Tensor:
    """[trees, 1, width, width]: what is added to attention, so that a node sees itself and its ancestors."""
    columns = torch.arange(ends.shape[1], device=ends.device)
    sees = (columns <= columns[:, None]) & (columns[:, None] < ends[:, None, None])
    return torch.zeros_like(sees, dtype=dtype).masked_fill_(~sees, torch.finfo(dtype).min)


def _smallest(config: Any, keys: Iterable[str]) -> int:
    sizes = (getattr(config, key, None) for key in keys)
    return min((size for size in sizes if type(size) is int and size > 0), default=sys.maxsize)


def _reserved_positions(network: Any) -> int:
    """RoBERTa's positions start after the id of its padding token."""
    positions = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(positions, "padding_idx", None)
    return 0 if padding is None else padding + 1

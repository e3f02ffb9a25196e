"""Which sequences go through a transformer together, and how the batches keep a CPU or a GPU busy."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cslm.arrays.spans import offsets_of
from cslm.pretrained.prefixes import Forest, Sequences, cut_into_trees
from cslm.runtime.compute import Compute
from cslm.runtime.device_memory import in_batches
from cslm.runtime.threads import ahead
from cslm.runtime.torch_settings import exact_float32, precompiled_attention

_MOST_GROWTH, _FREE_PADDING = 1.25, 8  # of the lengths within a batch of whole sequences
_CPU_TOKENS, _GPU_TOKENS = 512, 65536  # the most at once; a GPU's free memory may allow fewer
# The float32 numbers that a layer holds for one token at its peak, generously: for each of its features,
# for each pair of a head and a token attended to, and for each logit.
_PER_FEATURE, _PER_ATTENDED, _PER_LOGIT = 32, 3, 3
_USUAL_HEADS = 32


class Batch(NamedTuple):
    sequences: Sequences
    tree_starts: list[int] | None = None  # without them, no prefix is shared: each sequence is a row

    @property
    def shares_prefixes(self) -> bool:
        return self.tree_starts is not None

    def laid_out(self) -> tuple[Forest, np.ndarray]:
        return Forest.of(self.sequences, self.tree_starts or list(range(len(self.sequences))))


class Scoring(NamedTuple):
    """What a transformer offers. Both functions also take the batch's `shares_prefixes`."""

    edge_log_probs: Callable[[Forest, bool], Tensor]
    bytes_per_node: Callable[[int, bool], int]  # at the peak, in a forest of this width


@contextmanager
def scoring_mode() -> Iterator[None]:
    """No gradients, and none of the rounding that the calling program may have turned on."""
    with torch.inference_mode(), exact_float32(), precompiled_attention():
        yield


def tokens_at_once(compute: Compute) -> int:
    """The most tokens in a batch."""
    return _CPU_TOKENS if compute.on_cpu else _GPU_TOKENS


def layer_bytes(config: Any, features: int, width: int, logits: int) -> int:
    """The memory that one token takes at the peak, if it attends to `width` and has so many `logits`."""
    heads = getattr(config.get_text_config(), "num_attention_heads", None) or _USUAL_HEADS
    return 4 * (_PER_FEATURE * features + _PER_ATTENDED * heads * width + _PER_LOGIT * logits)


def tree_batches(sequences: Sequences, most_nodes: int, most_tokens: int) -> Iterator[Batch]:
    """Sorted `sequences` as trees of up to `most_nodes` nodes, with up to `most_tokens` in each batch."""
    at_once = max(1, most_tokens // most_nodes)
    trees = cut_into_trees(sequences, most_nodes, is_padded=at_once > 1)
    for own in (trees[first : first + at_once] for first in range(0, len(trees), at_once)):
        yield Batch(sequences[own[0].start : own[-1].stop], [tree.start - own[0].start for tree in own])


def padded_batches(sequences: Sequences, most_tokens: int) -> Iterator[Batch]:
    """`sequences`, which are sorted by length, in batches of like lengths and up to `most_tokens` tokens."""
    start = 0
    for stop in range(1, len(sequences) + 1):
        longest = min(most_tokens / (stop + 1 - start), _MOST_GROWTH * len(sequences[start]) + _FREE_PADDING)
        if stop == len(sequences) or len(sequences[stop]) > longest:
            yield Batch(sequences[start:stop])
            start = stop


def scored(batches: Iterable[Batch], scoring: Scoring, compute: Compute) -> list[np.ndarray]:
    """For each sequence of the `batches` in turn, the log probabilities of all its tokens but the first."""
    if compute.on_cpu:
        results = compute.map(partial(_on_one_core, scoring), list(batches))
    else:
        results = list(_launched(batches, scoring, compute))
    if not results:
        return []
    edges = torch.cat([result.edges for result in results]).cpu().numpy().astype(float)  # a GPU's one wait
    by_sequence, start = [], 0
    for result in results:
        log_probs, start = edges[start + result.paths], start + len(result.edges)
        bounds = offsets_of(np.array([len(tokens) - 1 for tokens in result.sequences])).tolist()
        by_sequence += [log_probs[own] for own in map(slice, bounds, bounds[1:])]
    return by_sequence


class _Result(NamedTuple):
    sequences: Sequences
    paths: np.ndarray  # for each predicted token, its edge
    edges: Tensor  # their log probabilities, on the device


def _on_one_core(scoring: Scoring, batch: Batch) -> _Result:
    forest, paths = batch.laid_out()
    return _Result(batch.sequences, paths, scoring.edge_log_probs(forest, batch.shares_prefixes))


def _launched(batches: Iterable[Batch], scoring: Scoring, compute: Compute) -> Iterator[_Result]:
    """A thread makes each batch and lays it out, while this one hands the batch before to the GPU."""

    def edge_log_probs(trees: slice) -> Tensor:
        return scoring.edge_log_probs(forest.part(trees), batch.shares_prefixes)

    most_bytes = np.inf  # what has fitted since the memory last ran out
    for batch, (forest, paths) in ahead((batch, batch.laid_out()) for batch in batches):
        bytes_per_tree = forest.width * scoring.bytes_per_node(forest.width, batch.shares_prefixes)
        at_once, edges = max(1, int(min(compute.batch_bytes(), most_bytes) // bytes_per_tree)), []
        for trees, log_probs in in_batches(edge_log_probs, forest.trees, at_once):
            edges.append(log_probs)
            if trees.stop < min(trees.start + at_once, forest.trees):  # it was halved
                most_bytes = (trees.stop - trees.start) * bytes_per_tree
        yield _Result(batch.sequences, paths, torch.cat(edges))

"""A masked model's pseudo-log-likelihood (Salazar et al., 2020).

Each token is predicted with itself and its word's later pieces masked (Kauf and Ivanova, 2023), since those
would give it away. That is one pass over the sentence for each token, so the cost is quadratic in its length.
"""

from collections.abc import Iterable
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cslm.errors import InputError
from cslm.interfaces import PerplexityReport
from cslm.pretrained.batches import layer_bytes
from cslm.pretrained.checkpoint import Checkpoint
from cslm.pretrained.framed import Framed, FramedModel
from cslm.pretrained.row_blocks import RowBlock, scored_blocks
from cslm.pretrained.transformer import longest_input
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announce
from cslm.runtime.device_memory import upload
from cslm.text.sentences import Text

# The column that each row predicts, in the pass that this thread is making.
_predicted_columns: ContextVar[Tensor] = ContextVar("predicted columns")


class MaskedModel(FramedModel):
    """A sentence scorer for BERT and its like. The special tokens around a sentence are read, not scored."""

    def __init__(self, checkpoint: Checkpoint, compute: Compute) -> None:
        super().__init__(checkpoint, compute)
        self._mask = self._tokenizer.mask_token_id
        if self._mask is None or self._mask >= self._vocabulary_size:
            raise InputError(
                f"{self.name}: is a masked model, and its tokeniser has no mask token that it knows; save "
                "the tokeniser with its mask_token set"
            )
        self._context = longest_input(self._network)
        if (layer := self._network.get_output_embeddings()) is not None:
            layer.register_forward_pre_hook(_only_predicted_columns)
        self._check_finite()

    def perplexity(
        self, sentences: Text | Iterable[str], sources: Iterable[str] | None = None
    ) -> PerplexityReport:
        announce(
            f"{self.name}: is a masked model, which sees later words too, so this is a pseudo-perplexity; "
            "compare it only with other masked models'"
        )
        return super().perplexity(sentences, sources)

    def _scored(self, text: Text) -> tuple[list[Framed], list[np.ndarray]]:
        lines = self._shown(text)
        distinct = list(dict.fromkeys(lines))
        framed = dict(zip(distinct, self._framed(distinct), strict=True))
        by_shape: dict[tuple[int, range], list[str]] = {}  # so that no row is padded
        for line, each in framed.items():
            by_shape.setdefault((len(each.tokens), each.own), []).append(line)
        if any(length > self._context for length, _ in by_shape):
            announce(
                f"{self.name}: reads {self._context} tokens at most, so in a longer sentence each token is "
                "scored in a window around it"
            )
        blocks = [self._block([framed[line] for line in alike]) for alike in by_shape.values()]
        found: dict[str, np.ndarray] = {}
        for ((length, own), alike), rows in zip(
            by_shape.items(), scored_blocks(blocks, self._compute), strict=True
        ):
            log_probs = np.zeros((len(alike), length))
            log_probs[:, own.start : own.stop] = rows.reshape(len(alike), len(own))
            found |= dict(zip(alike, log_probs, strict=True))
        return [framed[line] for line in lines], [found[line] for line in lines]

    def _block(self, alike: list[Framed]) -> RowBlock:
        """A row for each own token of each sentence. All the sentences have the same frame and length."""
        tokens, own = np.array([each.tokens for each in alike], np.int64), alike[0].own
        groups = np.full_like(tokens, -1)
        groups[:, own.start : own.stop] = [each.groups for each in alike]
        width = min(tokens.shape[1], self._context)
        # All the logits are counted, since a model may compute them without calling its output layer.
        row_bytes = width * layer_bytes(self._network.config, self._features, width, self._vocabulary_size)
        return RowBlock(
            len(alike) * len(own), width, row_bytes, partial(self._log_probs, tokens, groups, own)
        )

    def _log_probs(self, tokens: np.ndarray, groups: np.ndarray, own: range, rows: slice) -> Tensor:
        """[rows], for the block whose `tokens` and `groups` are [sentences, length]."""
        sentences, places = np.divmod(np.arange(rows.start, rows.stop)[:, None], len(own))  # each [rows, 1]
        places += own.start
        seen = _windows(places, own, tokens.shape[1], self._context)  # [rows, width]
        is_hidden = (seen >= places) & (groups[sentences, seen] == groups[sentences, places])
        inputs = np.where(is_hidden, self._mask, tokens[sentences, seen])
        asked = np.stack([(seen == places).argmax(1), tokens[sentences, places][:, 0]])
        input_ids, (columns, targets) = (upload(each, self._compute.device) for each in (inputs, asked))
        earlier = _predicted_columns.set(columns)
        try:
            logits = self._network(input_ids=input_ids, attention_mask=torch.ones_like(input_ids)).logits
        finally:
            _predicted_columns.reset(earlier)
        logits = logits if logits.shape[1] == 1 else _at_columns(logits, columns)  # [rows, 1, vocabulary]
        return logits[:, 0].float().log_softmax(1).gather(1, targets[:, None])[:, 0]


def _windows(places: np.ndarray, own: range, length: int, context: int) -> np.ndarray:
    """[rows, width]: the places that each row sees. Those are the frame, and the tokens nearest its own."""
    left_out = max(0, length - context)
    room, columns = len(own) - left_out, np.arange(length - left_out)
    skipped = np.clip(places - own.start - room // 2, 0, left_out)  # before the window
    return columns + np.where(columns < own.start, 0, np.where(columns < own.start + room, skipped, left_out))


def _only_predicted_columns(layer: Any, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """A hook that spares the output layer all other tokens. It is a third of a small model's work."""
    if len(inputs) == 1 and inputs[0].dim() == 3:
        return (_at_columns(inputs[0], _predicted_columns.get()),)
    return inputs


def _at_columns(values: Tensor, columns: Tensor) -> Tensor:
    """[rows, width, features] to [rows, 1, features]."""
    return values.gather(1, columns[:, None, None].expand(-1, 1, values.shape[2]))

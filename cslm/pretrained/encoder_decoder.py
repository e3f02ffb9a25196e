"""The probability of a sentence given its source, under an encoder-decoder model such as T5 or Marian.

The hypotheses of a source that go through the model together share one pass of its encoder.
"""

import math
from functools import partial

import numpy as np
from torch import Tensor

from cslm.errors import InputError
from cslm.interfaces import Lines, SentenceScores
from cslm.pretrained.batches import layer_bytes
from cslm.pretrained.checkpoint import Checkpoint
from cslm.pretrained.framed import Framed, FramedModel
from cslm.pretrained.prefixes import Tokens
from cslm.pretrained.row_blocks import RowBlock, scored_blocks
from cslm.pretrained.transformer import longest_input
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import announce
from cslm.runtime.device_memory import upload
from cslm.text.matching import Matching, Say
from cslm.text.prose import continued
from cslm.text.sentences import Text

_PADDING = -100  # the label that transformers ignores
_MOST_GROWTH, _FREE_PADDING = 1.25, 16  # of the lengths within a block


class EncoderDecoderModel(FramedModel):
    """A sentence scorer that reads sources. Every token of the target is scored, its end included."""

    reads_prompt = True

    def __init__(self, checkpoint: Checkpoint, compute: Compute) -> None:
        super().__init__(checkpoint, compute)
        tokenizer = self._tokenizer
        if hasattr(tokenizer, "set_tgt_lang_special_tokens") and not getattr(tokenizer, "tgt_lang", None):
            raise InputError(
                f"{self.name}: translates between many languages, and its tokeniser names no target; save "
                "the model in a folder, with a tokeniser whose src_lang and tgt_lang are set"
            )
        self._context = longest_input(self._network)
        self._check_finite()

    @property
    def reads_source(self) -> bool:
        return True

    def score_lines(
        self, lines: Lines, matching: Matching, by_member: bool = False, say: Say = announce
    ) -> SentenceScores:
        """Any prompt goes before each source, as T5's "translate English to German:" does."""
        if lines.prompt and (sources := lines.text.sources):
            prompted = Text.of([continued(lines.prompt, source) for source in sources.text])
            lines = lines._replace(text=lines.text.translating(prompted, sources.numbers))
        return super().score_lines(lines, matching, by_member, say)

    def _scored(self, text: Text) -> tuple[list[Framed], list[np.ndarray]]:
        if not text.sources:
            raise InputError(
                f"{self.name}: is an encoder-decoder model, which reads each sentence's source; give those "
                "with source=, or name a causal or a masked model"
            )
        pairs = self._with_sources(text)
        sources = self._by_line([source for source, _ in pairs], "text")
        targets = self._by_line([line for _, line in pairs], "text_target")
        by_shape: dict[tuple[int, int], list[tuple[str, str]]] = {}
        for source, line in sorted(set(pairs)):
            shape = _length_class(sources[source].tokens), _length_class(targets[line].tokens)
            by_shape.setdefault(shape, []).append((source, line))
        blocks = [
            self._block(
                [sources[each].tokens for each, _ in alike], [targets[each].tokens for _, each in alike]
            )
            for alike in by_shape.values()
        ]
        found: dict[tuple[str, str], np.ndarray] = {}
        for alike, rows in zip(by_shape.values(), scored_blocks(blocks, self._compute), strict=True):
            found |= dict(zip(alike, rows, strict=True))
        framed = [targets[line] for _, line in pairs]
        return framed, [found[pair][: len(each.tokens)] for pair, each in zip(pairs, framed, strict=True)]

    def _by_line(self, lines: list[str], side: str) -> dict[str, Framed]:
        distinct = list(dict.fromkeys(lines))
        framed = dict(zip(distinct, self._framed(distinct, side), strict=True))
        for line, each in framed.items():
            if len(each.tokens) > self._context:
                raise InputError(
                    f"{self.name}: reads {self._context} tokens at most, and {line[:40]!r}... has "
                    f"{len(each.tokens)}; split it into sentences"
                )
            if not each.tokens and side == "text":
                raise InputError(f"{self.name}: has nothing to read where a source is blank; fill it in")
        return framed

    def _block(self, sources: list[Tokens], targets: list[Tokens]) -> RowBlock:
        """A row for each target. Those of one source are neighbours."""
        inputs, labels = _padded(sources), _padded(targets)
        width, config = max(inputs.shape[1], labels.shape[1]), self._network.config
        row_bytes = inputs.shape[1] * layer_bytes(config, self._features, width, logits=0)
        row_bytes += labels.shape[1] * layer_bytes(config, self._features, width, self._vocabulary_size)
        return RowBlock(len(labels), labels.shape[1], row_bytes, partial(self._log_probs, inputs, labels))

    def _log_probs(self, inputs: np.ndarray, labels: np.ndarray, rows: slice) -> Tensor:
        """[rows, width], for the block with these padded sources and targets."""
        distinct, numbers = np.unique(inputs[rows], axis=0, return_inverse=True)
        arrays = distinct.clip(0), (distinct != _PADDING).astype(np.int64), numbers.ravel(), labels[rows]
        sources, is_read, own_source, targets = (upload(each, self._compute.device) for each in arrays)
        encoded = self._network.get_encoder()(input_ids=sources, attention_mask=is_read)
        logits = self._network(
            encoder_outputs=type(encoded)(last_hidden_state=encoded.last_hidden_state[own_source]),
            attention_mask=is_read[own_source],
            labels=targets,  # from which each model makes its decoder's input, in its own way
            use_cache=False,
        ).logits  # [rows, width, vocabulary]
        return logits.float().log_softmax(2).gather(2, targets.clamp_min(0)[..., None])[..., 0]


def _length_class(tokens: Tokens) -> int:
    return int(math.log(len(tokens) + _FREE_PADDING, _MOST_GROWTH))


def _padded(sequences: list[Tokens]) -> np.ndarray:
    matrix = np.full((len(sequences), max(1, *map(len, sequences))), _PADDING, np.int64)
    for row, tokens in zip(matrix, sequences, strict=True):
        row[: len(tokens)] = tokens
    return matrix

"""Whisper's decoder, for several hypotheses of one recording at once.

It runs the layers of transformers' model, with a cache of its own. There, each beam has a copy of the audio's
keys and values, which a step on a CPU spends most of its time reading. Here, all beams share one.
"""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

Head = tuple[int, int]  # a layer's number, and the number of a head in it


class CachedDecoder:
    """Reads tokens, and remembers them for the next call.

    Args:
        network: A WhisperForConditionalGeneration.
        audio: Its encoder's output, [1, frames, width].
    """

    def __init__(self, network: Any, audio: Tensor) -> None:
        self._decoder, self._output_layer = network.model.decoder, network.proj_out
        self._heads, self.device = network.config.decoder_attention_heads, audio.device
        self._audio = [
            [self._by_head(part(audio)).contiguous() for part in (attention.k_proj, attention.v_proj)]
            for attention in (layer.encoder_attn for layer in self._decoder.layers)
        ]
        self._past: dict[int, list[Tensor]] = {}  # each layer's keys and values, [rows, heads, tokens, size]

    def forget(self) -> None:
        """Start again, with the same audio."""
        self._past = {}

    def keep(self, rows: Tensor) -> None:
        """Continue with these rows of the last call, each of which may recur."""
        self._past = {number: [part[rows] for part in past] for number, past in self._past.items()}

    def log_probs(self, tokens: Tensor) -> Tensor:
        """Of the token after `tokens`, which are [rows, length] at the start and [rows, 1] after it."""
        states, _ = self._read(tokens, ())
        return self._output_layer(self._decoder.layer_norm(states[:, -1])).float().log_softmax(-1)

    def attention(self, tokens: Tensor, heads: Collection[Head], frames: int) -> Tensor:
        """How these heads attend to the first `frames` of audio, [heads, rows, length, frames]."""
        self.forget()
        _, queries = self._read(tokens, heads)
        logits = [
            queries[layer, head] @ self._audio[layer][0][0, head, :frames].T for layer, head in sorted(heads)
        ]
        scale = self._audio[0][0].shape[-1] ** -0.5
        return (torch.stack(logits).float() * scale).softmax(-1).unflatten(1, tokens.shape)

    def _read(self, tokens: Tensor, heads: Collection[Head]) -> tuple[Tensor, dict[Head, Tensor]]:
        """The last layer's states, [rows, length, width], and the queries of the `heads` to the audio."""
        seen, length = self._past[0][0].shape[2] if self._past else 0, tokens.shape[1]
        states = (
            self._decoder.embed_tokens(tokens) + self._decoder.embed_positions.weight[seen : seen + length]
        )
        wanted: dict[Head, Tensor] = {}
        for number, layer in enumerate(self._decoder.layers):
            states = states + self._self_attention(number, layer, layer.self_attn_layer_norm(states))
            # The rows attend to the same audio, so they are the queries of a single sequence.
            normalised = layer.encoder_attn_layer_norm(states).flatten(0, 1)[None]
            queries = self._by_head(layer.encoder_attn.q_proj(normalised))
            wanted |= {(own, head): queries[0, head] for own, head in heads if own == number}
            keys, values = self._audio[number]
            heard = scaled_dot_product_attention(queries, keys, values).transpose(1, 2).reshape(states.shape)
            states = states + layer.encoder_attn.out_proj(heard)
            states = states + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(states))))
        return states, wanted

    def _self_attention(self, number: int, layer: Any, states: Tensor) -> Tensor:
        attention = layer.self_attn
        queries, keys, values = (
            self._by_head(part(states)) for part in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        if past := self._past.get(number):
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        self._past[number] = [keys, values]
        mixed = scaled_dot_product_attention(queries, keys, values, is_causal=not past)
        return attention.out_proj(mixed.transpose(1, 2).flatten(2))

    def _by_head(self, states: Tensor) -> Tensor:
        """From [rows, length, width] to [rows, heads, length, size]."""
        return states.unflatten(-1, (self._heads, -1)).transpose(1, 2)

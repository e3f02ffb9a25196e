"""Beam search that keeps one hypothesis for each text.

It ranks finished hypotheses and stops as transformers' search does, by the mean log-probability of a token.
The sum alone would favour a hypothesis that ends early, and so leaves out the rest of what was said.
"""

import math
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from rescoring.recognition.whisper.decoder import CachedDecoder
from rescoring.recognition.whisper.tokens import WhisperTokens

_CANDIDATES_A_BEAM = 4  # some end, and some spell the text of a better one
_SHORTEST_LOOP = 48  # tokens
_MOST_COMPRESSION = 2.4  # a text that shrinks more is a loop (Radford et al., 2023, section 4.5)


class Beam(NamedTuple):
    tokens: tuple[int, ...]  # without the prompt and the end token
    log_prob: float  # summed, with that of the end token
    letters: str = ""  # the same for all the tokens that spell one text
    has_ended: bool = False

    @property
    def length(self) -> int:
        """How many tokens were scored."""
        return len(self.tokens) + self.has_ended

    @property
    def mean(self) -> float:
        return self.log_prob / self.length


class Found(NamedTuple):
    beams: list[Beam]  # best first, with distinct texts
    ran_out: bool  # whether the best beam had not ended when the decoder could read no more tokens


def beam_search(
    decoder: CachedDecoder, log_probs: Tensor, tokens: WhisperTokens, width: int, room: int, quits_loops: bool
) -> Found:
    """Find up to `width` hypotheses.

    Args:
        decoder: It has read the prompt.
        log_probs: Those of the first token, [1, vocabulary].
        tokens: The model's special tokens, and its tokeniser.
        width: How many beams are kept.
        room: The most tokens that may follow the prompt.
        quits_loops: Whether to stop as soon as the best beam is in a loop, as if it had run out of room.
    """
    live, ended = [Beam((), 0.0)], list[Beam]()
    for step in range(room):
        so_far = torch.tensor([beam.log_prob for beam in live], device=decoder.device)
        totals = log_probs + (tokens.penalties if step else tokens.first_penalties) + so_far[:, None]
        parents, live, ending = _extended(live, totals, tokens, width)
        ended = _best_distinct(ended + ending, tokens, width) if ending else ended
        if not live or (len(ended) == width and live[0].mean <= ended[-1].mean):
            return Found(ended, False)
        if quits_loops and step >= _SHORTEST_LOOP and _is_loop(tokens.text(live[0].tokens)):
            return Found(ended or live, True)
        if step + 1 < room:
            decoder.keep(torch.tensor(parents, device=decoder.device))
            log_probs = decoder.log_probs(torch.tensor([[b.tokens[-1]] for b in live], device=decoder.device))
    # A loop grows ever surer of itself, so its mean must not make it the best.
    best = ended[0].mean if ended else math.inf
    sound = [beam for beam in live if not (beam.mean > best and _is_loop(tokens.text(beam.tokens)))]
    return Found(_best_distinct(ended + sound, tokens, width), not ended or live[0].mean > best)


def _extended(
    live: list[Beam], totals: Tensor, tokens: WhisperTokens, width: int
) -> tuple[list[int], list[Beam], list[Beam]]:
    """From `totals`, [beams, vocabulary]: each new beam's parent, those beams, and the ones that end here."""
    best = totals.flatten().topk(min(_CANDIDATES_A_BEAM * width, totals.numel()))
    parents, by_letters, ending = [], dict[str, Beam](), []
    for rank, (total, index) in enumerate(zip(best.values.tolist(), best.indices.tolist(), strict=True)):
        if total == -math.inf or len(by_letters) == width:
            break
        parent, token = divmod(index, totals.shape[1])
        if token == tokens.end:
            if rank < width:
                ending.append(Beam(live[parent].tokens, total, has_ended=True))
        elif (letters := tokens.extended(live[parent].letters, token)) not in by_letters:
            parents.append(parent)
            by_letters[letters] = Beam((*live[parent].tokens, token), total, letters)
    return parents, list(by_letters.values()), ending


def _best_distinct(beams: Iterable[Beam], tokens: WhisperTokens, count: int) -> list[Beam]:
    """Other tokens can spell the same text. The best spelling stands for it."""
    by_text: dict[str, Beam] = {}
    for beam in sorted(beams, key=lambda beam: -beam.mean):
        by_text.setdefault(tokens.text(beam.tokens), beam)
    return list(by_text.values())[:count]


def _is_loop(text: str) -> bool:
    return len(text.encode()) > _MOST_COMPRESSION * len(zlib.compress(text.encode()))

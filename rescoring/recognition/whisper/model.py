"""A Whisper checkpoint, which turns audio of any length into a list of transcripts."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cslm.errors import InputError
from cslm.pretrained.checkpoint import Checkpoint
from cslm.runtime.compute import Compute
from cslm.text.scripts import continued
from rescoring.recognition.audio.segments import halves, is_silent, powers_of
from rescoring.recognition.features import ACOUSTIC, WORD_PENALTY
from rescoring.recognition.transcripts import Transcript, Word
from rescoring.recognition.whisper.decoder import CachedDecoder, Head
from rescoring.recognition.whisper.search import Beam, beam_search
from rescoring.recognition.whisper.timing import timed_words, token_starts, without_pauses
from rescoring.recognition.whisper.tokens import WhisperTokens

# Whisper ranks by the mean log-probability of a token. This feature makes a sum choose alike: it gives back
# the best hypothesis's mean cost for each token that another has more, and charges it for each one fewer.
LENGTH_BONUS = "LengthPenalty0"

# Nothing was said if the model thinks so, and is unsure of its words (Radford et al., 2023, section 4.5).
_LIKELY_NO_SPEECH, _LEAST_MEAN_LOG_PROB = 0.6, -1.0
# Whisper is sure enough of the "Thank you for watching!" that it hears in noise, so a short text goes too.
_VERY_LIKELY_NO_SPEECH, _LONGEST_STOCK_PHRASE = 0.8, 10
_SHORTEST_RETRIED = 10  # seconds


class Transcription(NamedTuple):
    transcripts: list[Transcript]  # best first, with distinct texts
    language: str | None  # None for silence


class Whisper:
    """Transcribes audio, one stretch at a time.

    Args:
        checkpoint: Of the kind WHISPER.
        compute: Where it runs.
        hypotheses: The most transcripts in a list.
        beam: How many beams the search keeps.
        language: The value of that key. With None, a multilingual model detects it in each stretch.
    """

    def __init__(
        self, checkpoint: Checkpoint, compute: Compute, hypotheses: int, beam: int, language: str | None
    ) -> None:
        self._network = network = checkpoint.network.requires_grad_(False).eval().to(compute.device)
        self._extractor, self._name = checkpoint.feature_extractor, checkpoint.origin.name
        self._tokens = WhisperTokens(self._name, network, checkpoint.tokenizer, language)
        self._hypotheses, self._beam = hypotheses, beam
        self._heads = _alignment_heads(network.config, network.generation_config)
        self.rate: int = self._extractor.sampling_rate
        self._frame_samples = self._extractor.n_samples // network.config.max_source_positions
        self.frame_seconds = self._frame_samples / self.rate

    def transcribe(self, samples: np.ndarray, language: str | None = None) -> Transcription:
        """The list for these `samples`. Silence has one transcript, which is empty."""
        language = language or self._tokens.language
        if is_silent(samples, self.rate):
            return _silence(0.0)
        if len(samples) > self._extractor.n_samples:
            return self._in_halves(samples, language)
        decoder = CachedDecoder(self._network, self._encoded(samples))
        after_start = decoder.log_probs(self._tensor([[self._tokens.start]]))[0].cpu()
        if after_start.isnan().any():
            raise InputError(f"{self._name}: gives NaN; check its weights, or give precision=float32")
        language = language or self._likeliest_language(after_start)
        prompt = [self._tokens.start, *self._tokens.prompt_after_start(language)]
        decoder.forget()
        log_probs = decoder.log_probs(self._tensor([prompt]))
        room = self._network.config.max_target_positions - len(prompt)
        no_speech = float(after_start[self._tokens.no_speech].exp())
        may_be_silent, may_retry = no_speech > _LIKELY_NO_SPEECH, len(samples) > _SHORTEST_RETRIED * self.rate
        beams, ran_out = beam_search(
            decoder, log_probs, self._tokens, self._beam, room, may_be_silent or may_retry
        )
        if may_be_silent and (ran_out or _seems_invented(beams[0], no_speech)):
            return _silence(float(log_probs[0, self._tokens.end]))
        if ran_out and may_retry:  # in a loop, or with too much to write
            return self._in_halves(samples, language)
        powers = powers_of(samples, self._frame_samples)
        return Transcription(self._transcripts(beams[: self._hypotheses], decoder, prompt, powers), language)

    def _encoded(self, samples: np.ndarray) -> Tensor:
        features = self._extractor(samples, sampling_rate=self.rate, return_tensors="pt").input_features
        return self._network.model.encoder(features.to(self._network.device, self._network.dtype))[0]

    def _likeliest_language(self, log_probs: Tensor) -> str:
        languages = self._tokens.languages
        return list(languages)[int(log_probs[list(languages.values())].argmax())]

    def _transcripts(
        self, beams: list[Beam], decoder: CachedDecoder, prompt: list[int], powers: np.ndarray
    ) -> list[Transcript]:
        best, transcripts = beams[0], []
        for beam in beams:  # one at a time, as the attention of a large model's heads takes much memory
            read = [*prompt, *beam.tokens]
            attention = decoder.attention(self._tensor([read]), self._heads, len(powers))[
                :, 0, len(prompt) - 1 :
            ]
            words = timed_words(beam.tokens, token_starts(attention.cpu().numpy()), self._tokens.spelling)
            words = without_pauses(words, powers)
            bonus = best.mean * (best.length - beam.length) + 0.0
            transcripts.append(_transcript(self._tokens.text(beam.tokens), beam.log_prob, bonus, words))
        return sorted(transcripts, key=lambda each: -each.score)

    def _in_halves(self, samples: np.ndarray, language: str | None) -> Transcription:
        """The best ways to take a transcript of each half."""
        head, tail = halves(samples, self.rate)
        first = self.transcribe(head, language)
        second = self.transcribe(tail, first.language or language)
        shift, by_text = len(head) // self._frame_samples, dict[str, Transcript]()
        pairs = product(first.transcripts, second.transcripts)
        for pair in sorted(pairs, key=lambda pair: -pair[0].score - pair[1].score):
            text = continued(each.text for each in pair)
            log_prob, bonus = (sum(each.features[name] for each in pair) for name in (ACOUSTIC, LENGTH_BONUS))
            later = [Word(word, start + shift, end + shift) for word, start, end in pair[1].words]
            by_text.setdefault(text, _transcript(text, log_prob, bonus, [*pair[0].words, *later]))
        return Transcription(list(by_text.values())[: self._hypotheses], first.language or second.language)

    def _tensor(self, tokens: list[list[int]]) -> Tensor:
        return torch.tensor(tokens, device=self._network.device)


def _seems_invented(beam: Beam, no_speech: float) -> bool:
    is_stock_phrase = no_speech > _VERY_LIKELY_NO_SPEECH and len(beam.tokens) <= _LONGEST_STOCK_PHRASE
    return is_stock_phrase or beam.mean < _LEAST_MEAN_LOG_PROB


def _transcript(text: str, log_prob: float, bonus: float, words: list[Word]) -> Transcript:
    features = {ACOUSTIC: log_prob, LENGTH_BONUS: bonus, WORD_PENALTY: 0.0 - len(text.split())}
    return Transcript(text, log_prob + bonus, features, words)


def _silence(log_prob: float) -> Transcription:
    return Transcription([_transcript("", log_prob, 0.0, [])], None)


def _alignment_heads(config: Any, settings: Any) -> set[Head]:
    """Those that the checkpoint names, or else all in the upper half of the decoder."""
    layers, heads = config.decoder_layers, config.decoder_attention_heads
    every = set(product(range(layers), range(heads)))
    named = set(map(tuple, getattr(settings, "alignment_heads", None) or ()))
    return named if named and named <= every else {head for head in every if head[0] >= layers // 2}

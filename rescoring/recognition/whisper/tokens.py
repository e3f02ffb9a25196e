"""A Whisper checkpoint's tokens: its prompt, its languages, and those that a transcript may not hold."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from cslm.disk.files import FilePath
from cslm.errors import InputError

_SPACE = "\N{LATIN CAPITAL LETTER G WITH DOT ABOVE}"  # as byte-level BPE writes it
_ENGLISH_ONLY_SIZE = 51_864  # tokens; a checkpoint that does not say what it is can be told by this


class WhisperTokens:
    """What the search must know of a checkpoint's vocabulary.

    Args:
        path: What messages call the model.
        network: A WhisperForConditionalGeneration, on its device.
        tokenizer: Its tokeniser.
        language: A code such as fr, or an English name. With None, the checkpoint's own holds, if it has one.
    """

    def __init__(self, path: FilePath, network: Any, tokenizer: Any, language: str | None) -> None:
        from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

        self._tokenizer, settings, ids = tokenizer, network.generation_config, tokenizer.get_vocab()
        try:
            self.start, self.end, self._transcribe, self._no_times = (
                ids[f"<|{name}|>"]
                for name in ("startoftranscript", "endoftext", "transcribe", "notimestamps")
            )
        except KeyError as error:
            raise InputError(f"{path}: its tokeniser lacks {error}; save Whisper's own there") from None
        self.no_speech = self._no_times - 1  # whose name differs between the releases
        size = network.config.vocab_size
        self.is_multilingual = getattr(settings, "is_multilingual", None)
        if self.is_multilingual is None:
            self.is_multilingual = size != _ENGLISH_ONLY_SIZE
        codes = LANGUAGES if self.is_multilingual else ["en"]
        self.languages = {code: ids[f"<|{code}|>"] for code in codes if f"<|{code}|>" in ids}

        asked = language or (getattr(settings, "language", None) if self.is_multilingual else "en")
        name = str(asked).lower().strip("<|>")
        self.language = (
            TO_LANGUAGE_CODE.get(name, name.replace("_", "-").partition("-")[0]) if asked else None
        )
        if asked and self.language not in self.languages:
            raise InputError(f"language={asked}: {path} lacks it; give one of {', '.join(self.languages)}")

        penalties = torch.zeros(size)  # added to the log-probabilities, which are not normalised again
        penalties[self.end + 1 :] = -math.inf  # the special tokens and the times
        self.penalties = _without(penalties, settings.suppress_tokens).to(network.device)
        self.first_penalties = _without(self.penalties, settings.begin_suppress_tokens)

    def prompt_after_start(self, language: str) -> list[int]:
        """The tokens that ask for a transcript without times."""
        task = [self.languages[language], self._transcribe] if self.is_multilingual else []
        return [*task, self._no_times]

    def extended(self, letters: str, token: int) -> str:
        """A text's `letters` with one more token. They stand for bytes, as a character may be incomplete."""
        longer = letters + (self._tokenizer.convert_ids_to_tokens(token) or "")
        return longer.replace(2 * _SPACE, _SPACE).lstrip(_SPACE)

    def text(self, tokens: Sequence[int]) -> str:
        """With single spaces."""
        return " ".join(self.spelling(tokens).split())

    def spelling(self, tokens: Sequence[int]) -> str:
        """With the spaces that the tokens hold."""
        return self._tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False)


def _without(penalties: Tensor, tokens: Sequence[int] | None) -> Tensor:
    changed = penalties.clone()
    changed[[token for token in tokens or () if 0 <= token < len(penalties)]] = -math.inf
    return changed

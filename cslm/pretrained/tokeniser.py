"""A sentence as a pretrained model's tokens, with those that start and end it.

The start is whatever the tokeniser puts before a text, or else its start token, or failing that its end
token. A chat model starts as a document does, and ends with a line break. Text that spells a special token
stays text.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.pretrained.checkpoint import Checkpoint, misfit
from cslm.pretrained.prefixes import Tokens, as_given
from cslm.text.prose import continued

_DOCUMENT_ENDS = ("<|endoftext|>", "<|end_of_text|>", "<eos>", "</s>", "<EOS_TOKEN>")
_TURN_ENDS = ("<|im_end|>", "<|eot_id|>", "<|eot|>", "<end_of_turn>", "<|end|>", "<|return|>")


class Tokeniser:
    """The tokeniser of the `checkpoint` that `path` names, with the tokens that frame a sentence."""

    def __init__(self, path: FilePath, checkpoint: Checkpoint) -> None:
        self._path, self._tokenizer = path, checkpoint.tokenizer
        added = self._tokenizer.added_tokens_decoder
        self._special = {*self._tokenizer.all_special_ids, *(key for key in added if added[key].special)}
        self._ids: dict[str, int] = self._tokenizer.get_vocab()
        self._unknown = self._tokenizer.unk_token_id
        self.size = max(self._ids.values()) + 1
        self.model_size: int = checkpoint.network.get_input_embeddings().weight.shape[0]
        declared = getattr(checkpoint.network.config.get_text_config(), "eos_token_id", None)
        self._declared_ends: list[int] = [declared] if isinstance(declared, int) else declared or []
        self._line_break = ""
        self.decision: str | None = None  # to announce, once the model is known to be sound
        self.start, self._end = self._start_and_end()
        self.sequences([""])

    def misfit(self, evidence: str) -> InputError:
        """The refusal of a tokeniser that is not the model's own."""
        return misfit(self._path, evidence)

    @property
    def agrees_with_config(self) -> bool:
        """Whether the end token of the model's config is a special token here too."""
        return not self._special.isdisjoint(self._declared_ends)

    def sequences(self, lines: list[str]) -> list[Tokens]:
        """Each line's tokens, from its start to its end."""
        tokenised = self._tokens([line + self._line_break for line in lines]) if lines else []
        return [self._checked([*self.start, *tokens, *self._end]) for tokens in tokenised]

    def continuations(
        self, pairs: Sequence[tuple[str, str]], prompt: str, most_given: int, has_end: bool
    ) -> list[Tokens]:
        """The tokens of lines that each follow a context, whose own tokens are marked as given.

        Args:
            pairs: Each context, which starts with the prompt, and its line.
            prompt: Is kept where a context loses its oldest tokens.
            most_given: How many tokens a context may have.
            has_end: Whether the end token follows. An empty line always has it, or it would have no score.
        """
        contexts = list(dict.fromkeys([prompt, *(context for context, _ in pairs)]))
        alone = dict(zip(contexts, self._tokens(contexts), strict=True))
        if (kept := len(alone[prompt])) > most_given:
            raise InputError(
                f"prompt=: has {kept} tokens, and {self._path} has room for {most_given}; shorten it"
            )
        given = {context: as_given(self._checked(own)) for context, own in alone.items()}
        for own in given.values():
            del own[kept : max(kept, len(own) - most_given + kept)]
        ends = [has_end or not line for _, line in pairs]
        texts = [continued(*pair) + self._line_break * end for pair, end in zip(pairs, ends, strict=True)]
        sequences = []
        for (context, _), text, tokens, end in zip(pairs, texts, self._tokens(texts), ends, strict=True):
            before = alone[context]
            # Where a token spans the join, the line is cut on its own, so that all share one context.
            own = (
                tokens[len(before) :]
                if tokens[: len(before)] == before
                else self._tokens(text[len(context) :])
            )
            scored = [*own, *self._end] if end or not own else own
            sequences.append(self._checked([*self.start, *given[context], *scored]))
        return sequences

    def count_unknown(self, line: str, sequence: Tokens) -> int:
        """How many words of a line cannot be spelled, given its `sequence` with or without a context."""
        if self._unknown not in sequence[len(self.start) : -1]:
            return 0
        return len(self.unknown_words(line, self.sequences([line])[0]))

    def beginning(self, line: str) -> Tokens:
        """The tokens of an unfinished sentence, from the start token on."""
        return self._checked([*self.start, *self._tokens(line)])

    def spellings(self, tokens: Tokens) -> list[str]:
        return self._tokenizer.convert_ids_to_tokens(tokens)

    def word_numbers(self, line: str) -> list[int]:
        """For each token after the start, the number of its word. The end follows the last word."""
        words, ended = line.split(" ") if line else [], line + self._line_break
        if self._tokenizer.is_fast:
            spans = self._tokenised(ended, return_offsets_mapping=True)["offset_mapping"]
            numbers = [line.count(" ", 0, end) for _, end in spans]
        else:  # one written in Python gives no offsets
            counts = [len(self._tokens(" ".join(words[:stop]))) for stop in range(1, len(words))]
            numbers = np.searchsorted(counts, range(len(self._tokens(ended))), "right").tolist()
        return [*(numbers if self._end else numbers[:-1]), len(words)]

    def unknown_words(self, line: str, sequence: Tokens) -> list[int]:
        """The numbers of the words that cannot be spelled. Most tokenisers can spell any."""
        tokens = sequence[len(self.start) : -1]
        if self._unknown not in tokens:
            return []
        return sorted(
            {
                word
                for word, token in zip(self.word_numbers(line), tokens, strict=False)
                if token == self._unknown
            }
        )

    def _start_and_end(self) -> tuple[Tokens, Tokens]:
        prefix, suffix = self._own_prefix_and_suffix()
        ends = self._tokenizer.eos_token_id, *suffix, *self._special.intersection(self._declared_ends)
        if (end := next((token for token in ends if token is not None), None)) is None:
            raise InputError(f"{self._path}: its tokeniser has no end token; save it with its eos_token set")
        start = end if self._tokenizer.bos_token_id is None else self._tokenizer.bos_token_id
        document_ends = [self._ids[name] for name in _DOCUMENT_ENDS if name in self._ids]
        document_end = next(filter(self._special.__contains__, document_ends), None)
        [name] = self.spellings([end])
        is_in_template = document_end is not None and name in str(self._tokenizer.chat_template or "")
        if name in _DOCUMENT_ENDS or not (name in _TURN_ENDS or is_in_template):
            return prefix or [start], [end]

        # A chat model ends a turn where it has answered, and has all but forgotten how a document ends.
        if document_end is not None:
            start = end = document_end
        if "\n" in self._tokenizer.decode(self._tokens("a\n")):
            self._line_break = "\n"  # tokenised with its sentence, since ".\n" is often one token
        starts, ending = prefix or [start], "a line break" if self._line_break else self.spellings([end])[0]
        self.decision = (
            f"{self._path}: is a chat model, whose {name} ends a turn; a sentence is scored as plain text, "
            f"between {''.join(self.spellings(starts))} and {ending}"
        )
        return starts, [] if self._line_break else [end]

    def _own_prefix_and_suffix(self) -> tuple[Tokens, Tokens]:
        """The tokens that the tokeniser itself puts around a text. XGLM's, for one, starts with </s>."""
        bare, framed = self._tokens("a 1"), self._tokenizer("a 1")["input_ids"]
        for first in range(len(framed) - len(bare) + 1):
            if bare and framed[first : first + len(bare)] == bare:
                return framed[:first], framed[first + len(bare) :]
        return [], []

    def _checked(self, tokens: Tokens) -> Tokens:
        if (largest := max(tokens, default=0)) >= self.model_size:
            raise self.misfit(f"the model has no weights for the token {self.spellings([largest])[0]!r}")
        return tokens

    def _tokens(self, text: str | list[str]) -> Any:
        return self._tokenised(text, return_attention_mask=False)["input_ids"]

    def _tokenised(self, text: str | list[str], **options: bool) -> Any:
        """Text that spells a special token stays text."""
        return self._tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False, **options
        )

"""A KenLM binary file as a word model. Its n-grams cannot be listed, so kenlm answers each query."""

import math
import mmap
import os
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.text.ngrams import NGrams
from cslm.text.vocabulary import START, Vocabulary

MAGIC = b"mmap lm http://kheafield.com/code"
# The order, whether there is a word list, and the count of 1-grams, as in KenLM's lm/binary_format.cc.
_HEADER = struct.Struct("=88xB11x?7xQ")
_FIRST_WORD = b"<unk>\0"
_REBUILD = "copy or build it again, or give the model as an ARPA file"


class KenlmBinary:
    """A `WordModel` over the probing or trie file `path`, which is mapped into memory rather than read."""

    def __init__(self, path: FilePath) -> None:
        try:
            import kenlm
        except ImportError:
            raise InputError(
                f"{path}: a KenLM binary needs the kenlm package, which builds on Python up to 3.12; "
                "install it, or give the model as an ARPA file"
            ) from None
        listed = _word_list(path)
        config = kenlm.Config()
        config.show_progress = False
        config.load_method = kenlm.LoadMethod.LAZY
        try:
            self._model = kenlm.Model(os.fsencode(path), config)
        except (OSError, MemoryError, UnicodeError) as error:
            raise InputError(f"{path}: kenlm cannot load it ({_reason(error)}); {_REBUILD}") from None
        if not all(word in self._model for word in listed):
            raise InputError(f"{path}: the word list does not match the model; {_REBUILD}")
        # A word that is not UTF-8 cannot occur in our text; respelled, it is not the model's and drops out.
        words = (word.decode(errors="replace") for word in listed)
        self.vocabulary = Vocabulary(word for word in words if word in self._model)
        self.order: int = self._model.order
        self._new_state = kenlm.State

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        score, spellings, scratch = self._model.BaseScore, self.vocabulary.words, self._new_state()
        log10_probs, state_row, state = [], None, None
        for row, word in zip(ngrams.rows.tolist(), ngrams.words.tolist(), strict=True):
            if row != state_row:
                state_row, state = row, self._state(ngrams.contexts[row].tolist())
            log10_probs.append(score(state, spellings[word], scratch))
        return np.where(ngrams.words == START, -np.inf, math.log(10) * np.array(log10_probs))

    def _state(self, context: list[int]) -> Any:
        """kenlm's state after the word ids of `context`."""
        state, following = self._new_state(), self._new_state()
        self._model.NullContextWrite(state)
        for word in context:
            if word == START:
                self._model.BeginSentenceWrite(state)
            else:  # kenlm gives wrong scores if one state is both its input and its output
                self._model.BaseScore(state, self.vocabulary.words[word], following)
                state, following = following, state
        return state


def _reason(error: Exception) -> str:
    """The first sentence of kenlm's message, after the line that locates its C++ code."""
    message = str(error.__cause__ or error).strip()
    return re.split(r"\.\s|\n", message.split("\n", 1)[-1])[0]


def _word_list(path: FilePath) -> list[bytes]:
    """The words after <unk> in the list that ends the file, where a NUL follows each."""
    try:
        with Path(path).open("rb") as file:
            header = file.read(_HEADER.size)
            if not header.startswith(MAGIC):
                raise InputError(
                    f"{path}: kenlm reads only its own uncompressed binaries; decompress the file"
                )
            if len(header) < _HEADER.size or header.startswith(MAGIC + b" incomplete"):
                raise InputError(f"{path}: the KenLM binary is incomplete; {_REBUILD}")
            order, has_words, count = _HEADER.unpack(header)
            if order < 2:  # kenlm would crash
                raise InputError(f"{path}: the KenLM binary's header is damaged; {_REBUILD}")
            if not has_words:
                raise InputError(f"{path}: the KenLM binary has no word list; run build_binary without -v")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                start = len(data)
                while (start := data.rfind(_FIRST_WORD, 0, start)) >= 0:  # a later word may end in <unk> too
                    *words, unfinished = data[start:].split(b"\0")
                    if len(words) >= count and not unfinished:
                        return words[1:]
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
    raise InputError(f"{path}: the KenLM binary is truncated or damaged; {_REBUILD}")

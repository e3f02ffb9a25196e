"""From raw lines to a system's words, and back."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cslm.errors import InputError
from cslm.files import FilePath
from cslm.strings import Strings
from cslm.text import Text

SCHEMES = ("moses", "none")

# Bars would split the fields of a list or table, and markers mean something to a language model. Only they
# are escaped, as Moses does it, and so is the & of text that already looks like their escapes.
_ESCAPE = r"(?:amp;)*(?:#124;|lt;(?:/?s|unk)&gt;)"
_RESERVED = re.compile(rf"\||<(/?s|unk)>|&(?={_ESCAPE})")
_ESCAPED = re.compile(rf"&amp;(?={_ESCAPE})|&#124;|&lt;(/?s|unk)&gt;")

# What sacremoses would take apart for good: bars, markers, entities and names such as AT&T.
_UNSPLIT = re.compile(r"\|+|<(?:/?s|unk)>|(?:&#?\w+;)+|\b[A-Za-z]+&[A-Za-z]+\b")
_STAND_IN = "Unsplit0x0"
# With the wide punctuation, which sacremoses takes for letters.
_HAN = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af\u3001-\u303f\uff01-\uff0f\uff1a-\uff20]"
)


@dataclass(frozen=True)
class Tokenizer:
    """For one side of a system."""

    scheme: str = "none"
    language: str = "en"
    lowercase: bool = False

    def __post_init__(self) -> None:
        if self.scheme not in SCHEMES:
            raise InputError(f"tokenize={self.scheme}: no such tokeniser; choose {' or '.join(SCHEMES)}")
        if not re.fullmatch("[a-z]{2,3}", self.language):
            raise InputError(f"'{self.language}' is not a language code; give one such as en, it, ar or zh")

    def read(self, path: FilePath) -> Text:
        """Every line of the file, blank ones too."""
        return self.text(Strings.read(path))

    def text(self, lines: Iterable[str]) -> Text:
        return Text.of(map(self.split, lines))

    def split(self, line: str) -> str:
        if self.scheme == "moses":
            line = self._split_as_moses(line)
        return _RESERVED.sub(_escaped, line.lower() if self.lowercase else line)

    def join(self, words: str) -> str:
        words = _ESCAPED.sub(_unescaped, words)
        return words if self.scheme == "none" else self._joiner.detokenize(words.split(), unescape=False)

    def _split_as_moses(self, line: str) -> str:
        # Not `protected_patterns`, which fails on a line with many.
        unsplit = iter(re.findall(f"{_STAND_IN}|{_UNSPLIT.pattern}", line))
        line = re.sub(f"{_STAND_IN}|{_UNSPLIT.pattern}", _STAND_IN, line)
        if self.language != "ja":  # Mandarin, whatever its file is called
            line = _HAN.sub(r" \g<0> ", line)
        line = self._splitter.tokenize(line, escape=False, return_str=True)
        return re.sub(_STAND_IN, lambda match: next(unsplit, match[0]), line)

    @cached_property
    def _splitter(self) -> Any:
        from sacremoses import MosesTokenizer  # which takes half a second

        return MosesTokenizer(self.language)

    @cached_property
    def _joiner(self) -> Any:
        from sacremoses import MosesDetokenizer

        return MosesDetokenizer(self.language)


def _escaped(match: re.Match[str]) -> str:
    return f"&lt;{match[1]}&gt;" if match[1] else {"|": "&#124;", "&": "&amp;"}[match[0]]


def _unescaped(match: re.Match[str]) -> str:
    return f"<{match[1]}>" if match[1] else {"&#124;": "|", "&amp;": "&"}[match[0]]

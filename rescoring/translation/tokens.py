"""From raw lines to a system's words, and back.

The scheme `moses` runs sacremoses, after it has composed accents (NFC) and straightened the apostrophes
inside words. It keeps web and e-mail addresses, times and emoji whole. Other symbols may gain spaces, as in
`C + +`.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from cslm.disk.files import FilePath
from cslm.errors import InputError, check_choice
from cslm.runtime.decisions import announce
from cslm.text.files import Role, read_sentences
from cslm.text.scripts import HAN, UNSPACED, UNSPACED_RUN, characters_of, is_beyond_han, is_unspaced
from cslm.text.sentences import Text
from cslm.text.spelling import is_mark

_SCHEMES = ("moses", "none")

# Bars would split the fields of a list or table, and markers mean something to a language model. Only they
# are escaped, as Moses does it, and so is the & of text that already looks like their escapes.
_ESCAPE = r"(?:amp;)*(?:#124;|lt;(?:/?s|unk)&gt;)"
_RESERVED = re.compile(rf"\||<(/?s|unk)>|&(?={_ESCAPE})")
_ESCAPED = re.compile(rf"&amp;(?={_ESCAPE})|&#124;|&lt;(/?s|unk)&gt;")

_EMOJI = "[\U0001f000-\U0001faff\u2600-\u27bf][\U0001f000-\U0001faff\u2600-\u27bf\u200d\ufe0f]*"
_STAND_IN = "Unsplit0x0"
# What sacremoses would take apart for good.
_UNSPLIT = re.compile(
    "|".join(
        [
            r"(?:https?://|www\.)[!-~]*[\w/]|\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",  # addresses
            r"\|+|<(?:/?s|unk)>|(?:&#?\w+;)+",  # bars, markers and entities
            r"\b[A-Za-z]+&[A-Za-z]+\b|(?<=\w)_+(?=\w)|(?<=\d):(?=\d)",  # AT&T, snake_case and 12:30
            f"{_EMOJI}|[\u200c\u200d]",  # the joiners of Persian and Indic words
            f"DOTMULTI|{_STAND_IN}",  # its placeholder, and ours
        ]
    ),
    re.ASCII,
)
_UNSPLIT_OR_RUN = re.compile(f"{_UNSPLIT.pattern}|{UNSPACED_RUN.pattern}", re.ASCII)
_HAN = f"[{HAN}]"
_WIDE_MARK = "[\u3001-\u303f\uff01-\uff0f\uff1a-\uff20]"  # which sacremoses takes for a letter
_CURLY_APOSTROPHE = re.compile(r"(?<=\w)\u2019(?=\w)")
_STRAY_SPACE = re.compile(f" (?={_WIDE_MARK}|[\u060c\u061b\u061f\u201d])|(?<={_WIDE_MARK}|\u201c) ")
_KANA_OR_HAN = f"(?:{_HAN}|[\u3001-\u30ff\uff61-\uff9f])"  # which have no space beside other scripts either
_SPACE_IN_RUN = re.compile(
    f" (?={_KANA_OR_HAN})|(?<={_KANA_OR_HAN}) |(?<={UNSPACED.pattern}) (?={UNSPACED.pattern})"
)
_SAMPLE = 2000  # sentences


@dataclass(frozen=True)
class Tokenizer:
    """Splits and joins the text of one side of a system."""

    scheme: str = "none"
    language: str = "en"
    lowercase: bool = False
    # Whether scripts without spaces are split into characters, or keep the words that they come in.
    # With None, the scheme decides: moses splits Han characters, unless the language is Japanese.
    characters: bool | None = None

    def __post_init__(self) -> None:
        check_choice("tokenize", self.scheme, _SCHEMES)
        if not re.fullmatch("[a-z]{2,3}", self.language):
            raise InputError(
                f"'{self.language}' is not a language code; "
                "give one such as en, it, ar or zh, and in YAML write no as 'no'"
            )

    def for_script_of(self, texts: Mapping[FilePath, Sequence[str]]) -> Self:
        """The tokeniser with `characters` as these files' lines need it, unless a key has settled that."""
        if self.scheme == "none" or self.characters is not None:
            return self
        samples = {path: lines[:: len(lines) // _SAMPLE + 1] for path, lines in texts.items()}
        # The scheme splits Chinese by itself, unless the language is said to be Japanese.
        is_japanese = self.language == "ja"
        others = {path: own for path, own in samples.items() if is_japanese or is_beyond_han(own)}
        for path, lines in others.items():
            if is_unspaced(lines):
                announce(
                    f"{path}: has no spaces between its words, so it is split into characters; "
                    "tokenize=none takes it as it is"
                )
                return replace(self, characters=True)
        return replace(self, characters=False) if others else self

    def read(self, path: FilePath, role: Role = Role.TEXT, has_ids: bool | None = None) -> Text:
        """Every sentence of the file, blank ones too."""
        return self.text(read_sentences(path, role, has_ids).texts)

    def text(self, lines: Iterable[str]) -> Text:
        return Text.of(map(self.split, lines))

    def split(self, line: str) -> str:
        """The line's words with spaces between them, and with bars and markers escaped."""
        if self.scheme == "moses":
            line = self._split_as_moses(line)
        elif self.characters:
            line = " ".join(filter(None, UNSPACED_RUN.sub(self._spaced, line).split(" ")))
        return _RESERVED.sub(_escaped, line.lower() if self.lowercase else line)

    def split_word(self, word: str) -> list[str]:
        """Split one word of a lattice. One that is a piece already, as l' and 's are, stays whole."""
        is_piece = word.startswith("'") or word.endswith(("'", ".")) or _ESCAPED.search(word)
        if is_piece and "|" not in word:
            return [word.lower() if self.lowercase else word]
        return list(filter(None, self.split(word).split(" ")))

    def join(self, words: str) -> str:
        """Undo `split`, except for the case."""
        words = _ESCAPED.sub(_unescaped, words)
        if self.scheme == "moses":
            words = _STRAY_SPACE.sub("", self._joiner.detokenize(words.split(), unescape=False))
        return _SPACE_IN_RUN.sub("", words) if self.characters else words

    def _spaced(self, run: re.Match[str]) -> str:
        if self.characters:
            return f" {' '.join(characters_of(run[0], attach_marks=True))} "
        return "".join(f" {each} " if is_mark(each) else each for each in run[0])

    def _split_as_moses(self, line: str) -> str:
        line = _CURLY_APOSTROPHE.sub("'", unicodedata.normalize("NFC", line))
        if self.characters is None:
            apart = f"{_EMOJI}|{_WIDE_MARK}" + ("" if self.language == "ja" else f"|{_HAN}")
            line, whole = re.sub(apart, r" \g<0> ", line), _UNSPLIT
        else:  # sacremoses would split these scripts in its own way, and part Thai's tones from their letters
            line = re.sub(f"{_EMOJI}|(?!{UNSPACED.pattern}){_WIDE_MARK}", r" \g<0> ", line)
            line, whole = UNSPACED_RUN.sub(self._spaced, line), _UNSPLIT_OR_RUN
        # Not `protected_patterns`, which fails on a line with many.
        unsplit = iter(whole.findall(line))
        line = self._splitter.tokenize(whole.sub(_STAND_IN, line), escape=False, return_str=True)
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

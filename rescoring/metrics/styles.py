"""How one side of a comparison is written: its case, punctuation, tokenisation and script."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from cslm.arrays.strings import Strings
from cslm.text.scripts import HAN, SOUTHEAST_ASIAN
from rescoring.metrics.spelling import BYTE_SPACE, SPLIT_WORD, decoded_byte_pieces

_SAMPLE = 3000  # sentences

_KANA = "\u3041-\u30ff\uff66-\uff9f"
_UNSPACED_LETTERS = re.compile(f"[{HAN}{_KANA}{SOUTHEAST_ASIAN}]+")  # punctuation ends a run of them
_LONGEST_MEAN_WORD, _LONGEST_MEAN_ALPHABETIC_WORD = 3, 8  # characters, in text that has been segmented

_WIDE_MARKS = "\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f"
_MARKS = ',;:?!"“”«»„…¿¡،؛؟।॥۔።։'  # noqa: RUF001
PUNCTUATION = re.compile(rf"[{_WIDE_MARKS}]|[.{_MARKS}](?!\w)|(?<!\w)[{_MARKS}]")
FINAL_PUNCTUATION = re.compile(rf"[.{_MARKS}{_WIDE_MARKS}]\W*$")
# A full stop inside a sentence may end an abbreviation, which tokenisers leave whole.
_ATTACHED = re.compile(rf"""\w[{_MARKS})]+(?!\w)|[\w)"']\.["')]*\s*$|[a-z]{{5}}\. |(?<!\S)["(¿“]\w""")
_DETACHED = re.compile(r" [,.?!،؟।](?!\S)")
_INNER_APOSTROPHE = re.compile(r"\w['\u2019]\w")

# Of the sentences. A habit shows in many, or in more than a few where the other side next to never has it.
_MANY, _MORE_THAN_A_FEW, _MORE_THAN_A_FEW_SHARE = 0.2, 5, 0.005


@dataclass(frozen=True)
class Style:
    """How one side of a comparison writes its text, judged by how often patterns occur in a sample."""

    sentences: list[str]  # a sample, without blank ones

    @classmethod
    def of(cls, texts: Strings) -> Self:
        """The style of an even sample of the texts."""
        step = (len(texts) // _SAMPLE) | 1  # odd, so as not to meet the same rank of every list
        return cls([text for text in texts.take(slice(None, None, step)) if text.strip()])

    @cached_property
    def text(self) -> str:
        return "\n".join(self.sentences)

    def count(self, pattern: re.Pattern[str]) -> int:
        """How many sentences hold the pattern."""
        return sum(1 for sentence in self.sentences if pattern.search(sentence))

    def share(self, pattern: re.Pattern[str]) -> float:
        return self.count(pattern) / max(len(self.sentences), 1)

    def lacks(self, pattern: re.Pattern[str], other: Self) -> bool:
        """Whether the other side has a habit that this one has not, stray sentences apart."""
        return bool(self.sentences) and _is_habit_of_one(
            self.share(pattern), other.count(pattern), len(other.sentences)
        )

    def lacks_a_case(self, other: Self) -> bool:
        """Whether this side is all in one case, and the other is not all in the same."""
        ours, theirs = self._cased, other._cased
        return bool(ours) and any(
            _is_habit_of_one(
                sum(fold(text) != text for text in ours) / len(ours),
                sum(fold(text) != text for text in theirs),
                len(other.sentences),
            )
            for fold in (str.lower, str.upper)
        )

    @cached_property
    def _cased(self) -> list[str]:
        """Markers and escapes keep their own case in any text."""
        plain = (re.sub(r"<\S+>|\[\S+\]|&\w+;", "", text) for text in self.sentences)
        return [text for text in plain if text.lower() != text.upper()]

    @property
    def is_in_byte_pieces(self) -> bool:
        """Whether it is in GPT-2's pieces. Far fewer words of Maltese start with their mark."""
        if BYTE_SPACE not in self.text:
            return False
        words = self.text.split()
        marked = sum(word.startswith(BYTE_SPACE) for word in words)
        decoded = sum(decoded_byte_pieces(text) is not None for text in self.sentences)
        return marked > 1 and 4 * marked > len(words) and decoded > 0.9 * len(self.sentences)

    @property
    def is_unpunctuated(self) -> bool:
        return self.share(FINAL_PUNCTUATION) < _MANY

    @cached_property
    def is_raw(self) -> bool:
        """Whether punctuation is attached to words. Raw French has spaces before some of its marks."""
        attached = self.share(_ATTACHED)
        return attached >= _MANY / 2 and 3 * attached >= self.share(_DETACHED)

    @property
    def is_tokenized(self) -> bool:
        return not self.is_raw and self.share(_DETACHED) >= _MANY / 2

    def splits_words(self, other: Self) -> bool:
        """Whether this side writes "it 's" where the other writes "it's"."""
        split, whole = self.count(SPLIT_WORD), self.count(_INNER_APOSTROPHE)
        return split > whole and other.count(_INNER_APOSTROPHE) > other.count(SPLIT_WORD)

    @cached_property
    def _unspaced_runs(self) -> list[int]:
        return [len(run) for run in _UNSPACED_LETTERS.findall(self.text)]

    @property
    def has_unspaced_script(self) -> bool:
        """Whether it is mostly in a script without spaces. Two characters weigh as much as another word."""
        return sum(self._unspaced_runs) > 2 * len(re.findall(r"\w+", _UNSPACED_LETTERS.sub(" ", self.text)))

    @property
    def mean_word_length(self) -> float:
        """The mean number of characters in the words that are in a script without spaces."""
        return sum(self._unspaced_runs) / max(len(self._unspaced_runs), 1)

    @property
    def is_segmented(self) -> bool:
        """Whether a script without spaces has been cut into words."""
        is_alphabetic = 2 * self.share(re.compile(f"[{SOUTHEAST_ASIAN}]")) > 1
        longest = _LONGEST_MEAN_ALPHABETIC_WORD if is_alphabetic else _LONGEST_MEAN_WORD
        return self.mean_word_length <= longest and 2 * self.share(re.compile(r"\S +\S")) >= 1


def _is_habit_of_one(share_here: float, count_there: int, sentences_there: int) -> bool:
    share_there = count_there / max(sentences_there, 1)
    if share_there >= _MANY:
        return 5 * share_here <= share_there
    is_more_than_a_few = count_there >= _MORE_THAN_A_FEW and share_there >= _MORE_THAN_A_FEW_SHARE
    return is_more_than_a_few and 20 * share_here <= share_there

"""A hypothesis as a pretrained model's training text looked: with capitals and a final mark.

Each line is rewritten by rules, on its own, so its score depends on no other line.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cslm.text.scripts import HAN, UNSPACED

_FINAL_MARKS = ".!?…。\N{FULLWIDTH EXCLAMATION MARK}\N{FULLWIDTH QUESTION MARK}।؟"
_CLOSERS = "\"')]”\N{RIGHT SINGLE QUOTATION MARK}»」』"
_ENDED = re.compile(f"[{_FINAL_MARKS}][{re.escape(_CLOSERS)} ]*$")
_FULL_STOPS = {re.compile(f"[{HAN}\u3040-\u30ff]"): "。", re.compile("[\u0900-\u09ff]"): "।"}
_SPACE_BEFORE_MARK = re.compile(r" (?=[,.;:!?](?: |$))")
_FIRST_LETTER = re.compile(r"^(['\"“«¿¡( ]*)(\w)")

_SPACE_BEFORE_CLITIC = re.compile(r" (?=(?:'(?:s|m|d|re|ve|ll)|n't)\b)")
_PRONOUN = re.compile(r"(?<!\S)i(?=$|[ ',!?]|\.$)")
_TITLES = {"mister": "Mr.", "mr": "Mr.", "missus": "Mrs.", "mrs": "Mrs."}
_TITLE = re.compile(rf"(?<!\S)({'|'.join(_TITLES)})\.? (\w)")
_ENGLISH_WORDS = frozenset(
    {"the", "and", "of", "you", "it", "that", "with", "from", "what", "this", "have", "she", "would", "not"}
)
_LEAST_ENGLISH_SHARE = 0.03  # of the running words; English has about 0.15
_MOST_DRESSED_SHARE = 0.1  # of the lines


@dataclass(frozen=True)
class Prose:
    """Rewrites lines. Only English also gets "I" and "Mr.", since "i" is an ordinary word elsewhere."""

    is_english: bool

    def __call__(self, line: str) -> str:
        if not (line := _SPACE_BEFORE_MARK.sub("", line.strip())):
            return line
        if self.is_english:
            line = _PRONOUN.sub("I", _SPACE_BEFORE_CLITIC.sub("", line))
            line = _TITLE.sub(lambda found: f"{_TITLES[found[1]]} {found[2].title()}", line)
        line = _FIRST_LETTER.sub(lambda found: found[1] + found[2].title(), line)
        if _ENDED.search(line):
            return line
        stops = (stop for script, stop in _FULL_STOPS.items() if script.match(line[-1]))
        return line.rstrip(",;:") + next(stops, ".")


def continued(text: str, sentence: str) -> str:
    """The text and then the sentence. A space parts them, unless after a line break or in such as Chinese."""
    is_joined = not (text and sentence) or text[-1].isspace() or UNSPACED.match(text[-1])
    return text + sentence if is_joined else f"{text} {sentence}"


def is_english(lines: Iterable[str]) -> bool:
    """Whether the lines hold enough of the commonest English words."""
    words = [word for line in lines for word in line.lower().split()]
    return sum(map(_ENGLISH_WORDS.__contains__, words)) > _LEAST_ENGLISH_SHARE * len(words)


def is_bare(lines: Iterable[str]) -> bool:
    """Whether nearly all the lines lack a final mark, or are in one case although their script has two."""
    filled = [line for line in lines if line.strip()]
    ended = sum(bool(_ENDED.search(line)) for line in filled)
    cased = sum(not (line.islower() or line.isupper()) for line in filled)
    return min(ended, cased) < _MOST_DRESSED_SHARE * len(filled)

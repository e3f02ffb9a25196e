"""Telling sentences' ids from words that merely hold digits.

With no other file to compare, first words are ids if nearly all are spelled as no word is (rec_7, a.wav), mix
letters and digits in a pattern (take1, take2), are distinct joined words or random strings, or number the
lines. Years, amounts, ordinals and times stay words.
"""

import re
from collections.abc import Sequence

AUDIO_SUFFIX = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a|sph|aac|webm|mp4|pcm|aiff?)$", re.IGNORECASE)

SHARE_OF_IDS = 0.8  # not all: a few may be spelled otherwise
_MOST_REPEATS = 16  # of an id, on average, in a file with several references
_LEAST_COUNTED = 5  # lines, before 1, 2, 3 and so on are their numbers rather than their first words
_MANY_WORDS = 0.2  # a share of the running words
_LEAST_UNLIKE = 10  # ids, before they need no common pattern

# Amounts, years, ordinals, times, dates, ranges and compounds: $5, 1990s, 2nd, 10:30, 1/2/2024, 24-hour.
_NUMBER_WORD = re.compile(
    r"""\W*(
        \d+([.,:/]\d+)* ([-\u2013]\d{1,4})? ([^\W\d_]|['\u2019-])*
      | \d{4}-\d\d-\d\d(T[\d:.]+Z?)? | \d\d?-\d\d?-\d{4}
    )\W*""",
    re.VERBOSE,
)
_UNMISTAKABLE = re.compile(
    r"""(utt|utterance|sent|sentence|seg|segment|rec|spk|id|file|audio|sample|clip|line|dev|test|[us])[-_.]?\d+
      | (?=.*\d)[\w.-]*[^\W_]_[\w.-]+       # rec_7
      | ([\w.-]*[a-zA-Z-])?0\d\d+[\w.-]*    # zero-padded: a007, 19-198-0001
      | [a-zA-Z][a-zA-Z-]*(0\d|\d{5,})      # ab01, ab12345
      | \d+-\d{3,}-\d+""",
    re.VERBOSE,
)
_ID_CHARACTERS = re.compile(r"[\w/\\.:#@+=~-]*[^\W_]")
_JOINED_WORDS = re.compile(r"[a-zA-Z][a-zA-Z-]*(_[a-zA-Z-]+)+")  # alice_intro
_LEAST_JOINED = 3  # of those, before they are ids
_RANDOM = re.compile(r"(?=.*(\d\D*[a-zA-Z]|[a-z].*[A-Z]))[\w-]{8,}", re.ASCII)  # as YouTube's ids are


def is_number(word: str) -> bool:
    """Whether it is a whole number that can be a sentence's."""
    return word.isdecimal() and len(word) < 19


def is_unmistakable(word: str) -> bool:
    """Whether no sentence would start with this word."""
    if len(word) > 200 or not word.isascii() or word.isdecimal():
        return len(word) > 3 and word.isdecimal() and word.startswith("0") and word.isascii()
    if AUDIO_SUFFIX.search(word):
        return True
    return bool(_UNMISTAKABLE.fullmatch(word)) and not _NUMBER_WORD.fullmatch(word)


def may_be_id(word: str) -> bool:
    """Whether the word could be an id, as utt7 could, but also B52.

    Scripts without spaces are left out, since their "word" is a whole sentence.
    """
    return is_unmistakable(word) or (
        any(map(str.isdecimal, word))
        and max(word) < "\u0e00"
        and bool(_ID_CHARACTERS.fullmatch(word))
        and not _NUMBER_WORD.fullmatch(word)
    )


def are_joined_words(word: str) -> bool:
    """Whether underscores join words in it, as in the id alice_intro, but also in a tagger's The_DT."""
    return bool(_JOINED_WORDS.fullmatch(word))


def seem_ids(words: Sequence[str]) -> bool:
    """Whether these words, one from each line, are the lines' ids, with no other file to go by."""
    distinct, enough = set(words), SHARE_OF_IDS * len(words)
    if not words:
        return False
    if all(map(is_number, distinct)):
        return _seem_line_numbers(words)
    if sum(map(is_unmistakable, words)) >= enough:
        return True
    if len(set(filter(are_joined_words, distinct))) >= max(enough, _LEAST_JOINED):
        return True
    are_equally_long = len(set(map(len, distinct))) == 1
    if are_equally_long and len(set(filter(_RANDOM.fullmatch, distinct))) >= max(enough, _LEAST_COUNTED):
        return True
    if sum(map(may_be_id, words)) < enough or len(distinct) < max(2, len(words) / _MOST_REPEATS):
        return False
    patterns = set(map(_pattern, distinct))
    if len(patterns) > 1:
        return len(distinct) >= max(_LEAST_UNLIKE, len(words) / 4)
    # Two sentences may well start with A320 and A380.
    return len(distinct) >= _LEAST_COUNTED or are_consecutive([re.sub(r"\D", "", word) for word in distinct])


def are_like_other_words(firsts: Sequence[str], lines: Sequence[str]) -> bool:
    """Whether the rest of the lines is spelled like their first words, as in a text of units: u12 u7 u40."""
    patterns = {_pattern(word) for word in firsts if may_be_id(word) and not word.isdecimal()}
    others = [word for line in lines for word in line.split()[1:]]
    if 2 * sum(map(are_joined_words, firsts)) > len(firsts):
        return sum("_" in word for word in others) > _MANY_WORDS * len(others)
    return sum(_pattern(word) in patterns for word in others) > _MANY_WORDS * len(others)


def _pattern(word: str) -> str:
    return re.sub(r"\d+", "0", word)


def _seem_line_numbers(words: Sequence[str]) -> bool:
    distinct = set(words)
    widths = set(map(len, distinct))
    if len(widths) == 1 and widths != {1} and any(word.startswith("0") for word in distinct):
        return len(distinct) > 1 or is_unmistakable(words[0])
    if len(distinct) < _LEAST_COUNTED:
        return False
    numbers = list(map(int, words))
    if min(numbers) <= 1 and max(numbers) <= len(distinct) / SHARE_OF_IDS:
        return len(distinct) == len(words) or (len(distinct) >= _LEAST_UNLIKE and numbers == sorted(numbers))
    return len(distinct) == len(words) >= _LEAST_UNLIKE and min(widths) >= 5


def are_consecutive(words: Sequence[str]) -> bool:
    """Whether they are whole numbers without a gap, in any order."""
    if not words or not all(map(is_number, words)):
        return False
    numbers = set(map(int, words))
    return max(numbers) - min(numbers) + 1 == len(numbers)

"""Other ways to write one word: without Moses's escapes, or without its punctuation."""

import re
import unicodedata
from collections.abc import Container

MARKERS = ("<unk>", "<s>", "</s>")  # no switch respells these

_ESCAPES = {"amp": "&", "#124": "|", "lt": "<", "gt": ">", "apos": "'", "quot": '"', "#91": "[", "#93": "]"}
_ESCAPING = {ord(character): f"&{name};" for name, character in _ESCAPES.items()}
ESCAPE = re.compile(f"&({'|'.join(_ESCAPES)});")


_CURLY_APOSTROPHE = "\N{RIGHT SINGLE QUOTATION MARK}"
_READ_AS_WORDS = "@#%&"  # Unicode calls them punctuation, but they are read aloud
# What recognisers write beside the words: Whisper's <|en|>, and tags such as <sil> and [noise].
_TAG = re.compile(
    r"<\|[\w.]+\|>|[<\[][\w-]*"
    r"(noise|laugh|cough|breath|music|applause|inaudible|blank|sil|spn|nsn|pad|eps)[\w-]*[>\]]",
    re.IGNORECASE,
)
_CLITIC = re.compile(r"(.+?)(n't|'\w+)", re.IGNORECASE)


def unescaped(word: str) -> str:
    """The word with the characters that Moses's escapes stand for, such as ' for &apos;."""
    return ESCAPE.sub(lambda match: _ESCAPES[match[1]], word)


def is_mark(character: str) -> bool:
    """Whether the character is a punctuation mark that is not read aloud."""
    return unicodedata.category(character)[0] == "P" and character not in _READ_AS_WORDS


def is_tag(word: str) -> bool:
    """Whether the word is a recogniser's tag, such as <sil> or [noise]."""
    return bool(_TAG.fullmatch(word))


def without_marks(word: str, known: Container[str]) -> list[str]:
    """The word without the marks at its ends, or no word if it is nothing else or an unknown tag."""
    if word.isalpha():
        return [word]
    plain = unescaped(word)
    if all(map(is_mark, plain)) or (is_tag(plain) and word not in known):
        return []
    return [word] if word in known else [_as_known(_peeled(plain, known)[1], known)]


def marks_apart(word: str, known: Container[str]) -> list[str]:
    """The word and the marks at its ends as words of their own, as a tokeniser would have written them."""
    if word in known:
        return [word]
    if is_tag(word):
        return []
    before, core, after = _peeled(unescaped(word), known)
    core = core if core in known or not known else core.replace(_CURLY_APOSTROPHE, "'")
    pieces = [*_each_mark(before, known), *_with_clitic_apart(core, known), *_each_mark(after, known)]
    return [_as_known(piece, known) for piece in pieces if piece]


def _peeled(word: str, known: Container[str]) -> tuple[str, str, str]:
    """The marks before, the word, and the marks after. It keeps a mark or two with which it is known."""
    start = next((place for place, character in enumerate(word) if not is_mark(character)), len(word))
    end = len(word)
    while end > start and is_mark(word[end - 1]):
        end -= 1
    for first, last in (start - 1, end + 1), (start, end + 1), (start - 1, end):
        if first >= 0 and start < end and last <= len(word) and _as_known(word[first:last], known) in known:
            return word[:first], word[first:last], word[last:]
    return word[:start], word[start:end], word[end:]


def _each_mark(marks: str, known: Container[str]) -> list[str]:
    return [marks] if marks in known else list(marks)


def _with_clitic_apart(word: str, known: Container[str]) -> list[str]:
    """As "don 't" or "do n't", whichever the model has."""
    if _as_known(word, known) not in known and (match := _CLITIC.fullmatch(word)):
        for cut in word.rindex("'"), match.end(1):
            if _as_known(word[cut:], known) in known:
                return [word[:cut], word[cut:]]
    return [word]


def _as_known(piece: str, known: Container[str]) -> str:
    """With a straight apostrophe or Moses's escapes, if that is how the model knows it."""
    straight = piece.replace(_CURLY_APOSTROPHE, "'")
    return next((form for form in (piece, straight, straight.translate(_ESCAPING)) if form in known), piece)

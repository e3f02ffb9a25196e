"""Numbers in other styles: digits read aloud, words as digits, and one reading for another."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import product
from threading import Lock

from num2words import CONVERTER_CLASSES, num2words

from rescoring.corrections.words import Change, Phrase

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)|\d+")
_PART = re.compile(rf"(?:{_NUMBER.pattern})(?:\.\d+|(?:st|nd|rd|th|s|'s)\b)?|[^\W\d_]+|[$£€%&]")
_LETTERS = re.compile(r"\w+")
_JOINS = frozenset(["and", "point"])  # they stand inside English numbers
_LONGEST_NUMBER = 15  # digits
_MOST_READINGS = 12
_LEAST_NUMBER_WORDS = 5  # of those from 0 to 20, to tell the references' language
_LARGEST_IN_DIGITS = 2100
# num2words has no words for signs, so only English has them.
_SIGNS = {"$": ("dollars", "dollar"), "£": ("pounds", "pound"), "€": ("euros", "euro"), "&": ("and",)}
_SIGNS["%"] = ("percent", "per cent")
_CURRENCIES, _SCALES = "$£€", ("thousand", "million", "billion", "trillion")
_CONVERTERS_LOCK = Lock()  # num2words shares one object for each language, and some keep the number in it


def language_of(words: Container[str]) -> str | None:
    """The language of which these `words`, in lower case, hold the most numbers, if they hold enough."""
    known = {language: sum(word in words for word in own) for language, own in _small_numbers().items()}
    best = max(known, key=known.__getitem__)
    return best if known[best] >= _LEAST_NUMBER_WORDS else None


def is_number(word: str, language: str | None) -> bool:
    """Whether the word is made of digits or of the words of numbers, whatever marks it has."""
    parts, known = _LETTERS.findall(word.lower()), _number_words(language) if language else ()
    return bool(parts) and all(part in known or part[0].isdigit() for part in parts)


def restylings(words: Phrase, language: str) -> Iterator[Change]:
    """Other ways to say each number that is spelled out, as "nineteen ninety" or without its "and"."""
    runs = "".join(
        "n" if is_number(word, language) else "j" if word.lower() in _JOINS else " " for word in words
    )
    for run in re.finditer("n(j?n)*", runs):
        text = " ".join(words[run.start() : run.end()]).lower()
        if not _NUMBER.search(text):
            yield from (Change(*run.span(), each) for each in _other_styles(text, language))


@lru_cache(maxsize=1 << 12)
def _other_styles(text: str, language: str) -> list[Phrase]:
    plain = tuple(_LETTERS.findall(text))
    ways = [plain, tuple(word for word in plain if word != "and")]
    if digits := in_digits(language).get(plain):
        ways += readings((digits,), language)
    signs = [name.split() for sign in _SIGNS if sign in text and language == "en" for name in _SIGNS[sign]]
    return list(dict.fromkeys((*way, *sign) for sign in signs or [[]] for way in ways))[:_MOST_READINGS]


@lru_cache(maxsize=1 << 12)
def readings(words: Phrase, language: str) -> list[Phrase]:
    """The ways to say a word with digits, such as "$5.30" or "1980s", or two such as "$5 million"."""
    parts = _PART.findall(words[0])
    if words[1:] and not (parts[0] in _CURRENCIES and words[1].lower() in _SCALES):
        return []
    if parts[0] in _CURRENCIES:
        parts = [*parts[1:], *words[1:], parts[0]]
    found = (" ".join(each) for each in product(*(_ways(part, language) for part in parts[:4])))
    texts = [*_amounts(parts, language), *found] if len(parts) <= 4 else []
    styles = (style for text in texts for style in (text.replace("-", " "), text))
    return list(dict.fromkeys(tuple(style.split()) for style in styles if style.strip()))[:_MOST_READINGS]


@cache
def in_digits(language: str) -> dict[Phrase, str]:
    """Small numbers, years and round numbers, by the words in which they are said."""
    numbers = [*range(_LARGEST_IN_DIGITS), *range(3000, 100_001, 1000)]
    return {
        tuple(style.split()): str(number)
        for number in reversed(numbers)
        for way in _whole_numbers(number, language)
        for style in (way, way.replace("-", " "))
    }


@cache
def _small_numbers() -> dict[str, list[str]]:
    return {each: [_spoken(number, each) for number in range(21)] for each in ("en", *CONVERTER_CLASSES)}


@cache
def _number_words(language: str) -> frozenset[str]:
    numbers = [*range(101), *(10**power for power in (3, 6, 9, 12))]
    spoken = (_spoken(number, language, form) for number in numbers for form in ("cardinal", "ordinal"))
    return frozenset(_LETTERS.findall(" ".join(spoken))) - _JOINS


def _ways(part: str, language: str) -> list[str]:
    if not (match := _NUMBER.match(part)):
        return list(_SIGNS[part]) if part in _SIGNS and language == "en" else [part]
    digits, ending = match[0].replace(",", ""), part[match.end() :]
    if len(digits) > _LONGEST_NUMBER:
        return [part]
    number, ways = int(digits), _whole_numbers(int(digits), language)
    if ending.startswith("."):
        wholes = [*ways, ""] if number == 0 else ways
        point = (
            _spoken(0.5, language).removeprefix(ways[0] if number == 0 else _spoken(0, language)).split()[:1]
        )
        return [
            " ".join([whole, *point, each]) for whole in wholes for each in _digitwise(ending[1:], language)
        ]
    if ending in ("s", "'s"):
        return [re.sub("y$", "ie", way) + "s" for way in ways]
    if ending:
        return [_spoken(number, language, "ordinal")]
    if digits == "00":  # as in 7:00
        return ["", "o'clock"] if language == "en" else [""]
    others = _digitwise(digits, language) if len(digits) > 1 or number == 0 else []
    if 0 < number <= 31:  # as in dates
        others.append(_spoken(number, language, "ordinal"))
    return [*others, *ways] if digits.startswith("0") else [*ways, *others]


def _whole_numbers(number: int, language: str) -> list[str]:
    plain = _spoken(number, language)
    if language != "en":
        return [plain]
    ways = [plain.replace(" and ", " "), plain]
    ways += [f"a {way[4:]}" for way in ways if way.startswith("one ")]
    if 100 < number < 10_000 and number % 1000:
        ways.insert(0 if 1100 <= number < 2100 else 1, _spoken(number, language, "year"))
    return list(dict.fromkeys(ways))


def _digitwise(digits: str, language: str) -> list[str]:
    plain = " ".join(_spoken(int(digit), language) for digit in digits)
    return list(dict.fromkeys([plain, plain.replace("zero", "oh")]))


def _amounts(parts: list[str], language: str) -> Iterator[str]:
    """Dollars and cents."""
    if language == "en" and parts[1:] == ["$"] and (match := re.fullmatch(r"(\d{1,6})\.(\d\d)", parts[0])):
        dollars, cents = (_whole_numbers(int(each), language)[0] for each in match.groups())
        yield f"{dollars} {'dollar' if dollars == 'one' else 'dollars'} and {cents} cents"
        yield f"{cents} cents" if dollars == "zero" else f"{dollars} {cents}"


def _spoken(number: float, language: str, form: str = "cardinal") -> str:
    """The number in words, or nothing where num2words lacks that form in this language."""
    with _CONVERTERS_LOCK, suppress(Exception):  # its languages fail in many ways of their own
        return num2words(number, lang=language, to=form).replace(",", "").lower()
    return ""

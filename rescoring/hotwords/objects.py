"""Hot words as Python objects, which is also what JSON gives."""

import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any

from cslm.errors import InputError
from cslm.text.files.fields import is_id_name
from rescoring.hotwords.matching import HotWord, HotWords
from rescoring.hotwords.utterances import HotWordLists

LARGEST_WEIGHT = 1e6
_TRADEMARK = re.compile("[\u00ae\u2120\u2122]")  # catalogues have these signs, but nobody says them

# The names of JSON's fields and of a table's columns. Among several, the earlier is taken.
LIST_NAMES = (
    *("hotwords", "hotwordlist", "biasingwords", "biasinglist", "biaswords"),
    *("phrases", "keywords", "keyterms", "terms", "contextlist", "vocabulary"),
)
CLEAR_PHRASE_NAMES = ("hotword", "phrase", "keyword", "keyterm", "term", "word")
PHRASE_NAMES = (*CLEAR_PHRASE_NAMES, "value", "text", "name")  # beside an id, those may mean other things
WEIGHT_NAMES = ("weight", "boost", "score", "bias")


def named(fields: Iterable[Any], names: tuple[str, ...]) -> Any:
    """The one of the `fields` that has one of these `names`, in any case and spacing, or None."""
    plain = {re.sub(r"[\s_-]", "", str(field).lower()): field for field in fields}
    return next((plain[name] for name in names if name in plain), None)


def id_field(fields: Iterable[Any]) -> Any:
    """The one of the `fields` that is named as an utterance's id is, or None."""
    return next((field for field in fields if is_id_name(str(field))), None)


def lists_in(value: Any, origin: str) -> HotWordLists:
    """The hot words in `value`, for all utterances or for each. `origin` names it in messages."""
    if isinstance(value, Mapping):
        if list(value) == ["words"] and _is_collection(value["words"]):
            return HotWordLists(origin, one_list(value["words"], origin))
        if id_field(value) and _list_field(value):
            return _by_id([value], origin)
        if _list_field(value) or is_record(value) or all(map(_is_weight, value.values())):
            return HotWordLists(origin, one_list(value, origin))
        lists = {str(name): one_list(own, f"{origin}, for {name}") for name, own in value.items()}
        return HotWordLists(origin, for_each=lists)
    items = _items(value, origin)
    if items and all(isinstance(item, Mapping) and id_field(item) for item in items):
        return _by_id(items, origin)
    if items and all(_is_collection(item) and not is_pair(item) and not is_record(item) for item in items):
        lists = {str(number): one_list(own, f"{origin}, list {number}") for number, own in enumerate(items)}
        return HotWordLists(origin, for_each=lists, is_in_order=True)
    return HotWordLists(origin, one_list(items, origin))


def one_list(value: Any, place: str) -> HotWords:
    """One list: of strings, of pairs with weights or of records, or a mapping from strings to weights."""
    return value if isinstance(value, HotWords) else HotWords(_words_in(value, place, 1.0))


def hot_word(text: Any, weight: Any, place: str) -> HotWord:
    """A checked hot word. `place` starts a refusal."""
    if not isinstance(text, str):
        raise InputError(f"{place}: {reprlib.repr(text)} is no hot word; give a word or phrase as a string")
    if type(weight) is not float and not _is_weight(weight):
        raise InputError(f"{place}: the weight of {text!r:.60} is {reprlib.repr(weight)}; give a number")
    if not abs(weight) <= LARGEST_WEIGHT:  # which also refuses NaN
        raise InputError(f"{place}: the weight of {text!r:.60} is {weight}; give one within a million of 0")
    if not text.isprintable():
        text = text.encode(errors="replace").decode().replace("\ufeff", "").replace("\u200b", "")
    return HotWord(" ".join(_TRADEMARK.sub("", text).split()), float(weight))


def _words_in(value: Any, place: str, weight: Any) -> Iterator[HotWord]:
    if isinstance(value, Mapping) and (field := _list_field(value)):
        yield from _words_in(value[field], place, value.get(named(value, WEIGHT_NAMES), weight))
        return
    if isinstance(value, str) or is_record(value):
        value = [value]
    for item in value.items() if isinstance(value, Mapping) else _items(value, place):
        if isinstance(item, str):
            yield hot_word(item, weight, place)
        elif isinstance(item, Mapping) and is_record(item):
            own = item.get(named(item, WEIGHT_NAMES), weight)
            yield hot_word(item[named(item, PHRASE_NAMES)], own, place)
        elif isinstance(item, Mapping):
            yield from _words_in(item, place, weight)
        elif isinstance(item, tuple | list) and len(item) == 2:
            yield hot_word(item[0], item[1], place)
        else:
            yield hot_word(item, weight, place)


def _by_id(records: list[Any], origin: str) -> HotWordLists:
    lists: dict[str, list[HotWord]] = {}
    for record in records:
        name = str(record[id_field(record)])
        own = lists.setdefault(name, [])
        # A manifest's "text" is its reference, and must never become a hot word.
        if _list_field(record) or named(record, CLEAR_PHRASE_NAMES):
            own += _words_in(record, f"{origin}, for {name}", 1.0)
    if not any(lists.values()) and not any(map(_list_field, records)):
        raise InputError(f'{origin}: its records have ids, but no hot words; give each a list as "hotwords"')
    return HotWordLists(origin, for_each={name: HotWords(own) for name, own in lists.items()})


def _items(value: Any, place: str) -> list[Any]:
    if value is None:
        return []
    if not _is_collection(value):
        raise InputError(f"{place}: {reprlib.repr(value)} is no list of hot words; give a list of strings")
    return sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)


def _list_field(record: Mapping[Any, Any]) -> Any:
    return named((name for name, value in record.items() if _is_collection(value)), LIST_NAMES)


def is_record(value: Any) -> bool:
    """Whether it is one hot word with named fields."""
    if not isinstance(value, Mapping):
        return False
    return named((name for name, each in value.items() if isinstance(each, str)), PHRASE_NAMES) is not None


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def is_pair(value: Any) -> bool:
    """Whether it is one hot word with its weight."""
    return isinstance(value, tuple | list) and len(value) == 2 and _is_weight(value[1])


def _is_weight(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)

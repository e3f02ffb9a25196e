"""The hot words of a program's requests. A list that comes again and again is prepared once."""

import os
from collections.abc import Hashable, Mapping, Sized
from functools import lru_cache
from typing import Any

from cslm.errors import InputError
from cslm.runtime.plurals import counted
from rescoring.hotwords.matching import HotWords
from rescoring.hotwords.objects import is_pair, is_record, one_list
from rescoring.hotwords.options import GivenWords

_CACHED_LISTS = 32
_NONE = HotWords()


def of_request(given: Any, usual: HotWords = _NONE) -> HotWords:
    """The hot words that one request has `given`, or else the `usual` ones."""
    if given is None:
        return usual
    if isinstance(given, GivenWords):
        given = given.value
    # A string could be a phrase or a path, and what a request says must never open a file.
    if isinstance(given, str | os.PathLike):
        raise InputError(
            f"hotwords: a request takes a list, such as [{str(given)!r:.60}], and no string or file"
        )
    if isinstance(given, list | tuple | set | frozenset | Mapping):
        items = tuple(given.items() if isinstance(given, Mapping) else given)
        try:
            hash(items)
        except TypeError:  # as with records, which are read anew
            return one_list(given, "hotwords")
        return _prepared(items)
    return one_list(given, "hotwords")


def of_requests(given: Any, lists: Sized, usual: HotWords) -> dict[str, HotWords]:
    """By the number of each of the `lists`. What is `given` is one list for all, or holds one for each."""
    is_for_each = isinstance(given, list | tuple) and given and all(map(_is_list_or_none, given))
    if not is_for_each:
        return dict.fromkeys(map(str, range(len(lists))), of_request(given, usual))
    if len(given) != len(lists):
        raise InputError(f"hotwords: has {len(given)} for {counted(len(lists), 'list')}; give one for each")
    return {str(number): of_request(own, usual) for number, own in enumerate(given)}


def _is_list_or_none(value: Any) -> bool:
    return not (isinstance(value, str) or is_pair(value) or is_record(value))


@lru_cache(_CACHED_LISTS)
def _prepared(items: tuple[Hashable, ...]) -> HotWords:
    return one_list(items, "hotwords")

"""Choosing a list's format: the one that `format=` names, or else the first that recognises the list."""

from cslm.disk.files import check_utf8
from cslm.errors import InputError
from rescoring.nbest.formats.base import EMPTY_FILE, ListFormat, ListSource
from rescoring.nbest.formats.catalogue import LIST_FORMATS, all_formats, format_named


def chosen_format(source: ListSource) -> ListFormat:
    """The format that `source` is read as. A key that belongs to another format is refused."""
    chosen = format_named(source.reading.format) if source.reading.format else _recognised(source)
    for owner in all_formats():
        for key in owner.own_keys:
            if getattr(source.reading, key) is not None and key not in chosen.own_keys:
                fault = f"is for {owner.name} lists, but {source.path} is read as {chosen.name}"
                raise InputError(f"{key}=: {fault}; leave it out")
    return chosen


def _recognised(source: ListSource) -> ListFormat:
    if not source.is_folder:
        if not source.head:
            raise source.error(EMPTY_FILE)
        if source.head.startswith((b"mmap lm", b"\\data\\")) or b"\n\\data\\" in source.head:
            raise source.error("is a language model, not an n-best list; give it as model=")
        check_utf8(source.stream.head.rpartition(b"\n")[0], source.path)
    for each in all_formats():
        if each.recognises(source):
            return each
    if source.is_folder:
        raise source.error(
            "holds neither ESPnet's 1best_recog folders nor Kaldi's text and costs; "
            "name a list's file, or such a folder"
        )
    raise source.error(
        "is no n-best list that can be recognised, such as 'id ||| text ||| features ||| total'; "
        f"if it is one, give format= as one of {', '.join(LIST_FORMATS)}"
    )

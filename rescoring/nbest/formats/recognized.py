"""The lists of `cslm recognize`. They are JSON Lines, which name this as their toolkit to count as speech."""

from collections.abc import Iterator

from rescoring.nbest.formats.base import ListSource, SentenceFormat
from rescoring.nbest.formats.jsonl import JsonLines
from rescoring.nbest.order import ListOrder
from rescoring.nbest.sentences import SentenceList

TOOLKIT = "cslm-recognize"


class Recognized(SentenceFormat):
    is_speech = True
    list_order = ListOrder.ANY

    def recognises(self, source: ListSource) -> bool:
        return False  # the reader of JSON Lines does

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        return JsonLines(self.name).sentences(source)

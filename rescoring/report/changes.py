"""The sentences that changed, with the differing words marked, as in Schwenk 2006, Figure 2."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from xml.etree.ElementTree import Element

from rescoring.report.markup import Content, tag
from rescoring.report.results import CONTROL, RESCORED, Change

_MOST_SHOWN = 500  # of each kind; more would only slow the browser


def change_lists(changes: Sequence[Change], metric: str) -> Iterator[Element]:
    ordered = sorted(changes, key=lambda change: -abs(change.gain))
    kinds = {
        "Better": [change for change in ordered if change.gain > 0],
        "Worse": [change for change in ordered if change.gain < 0],
        "No different": [change for change in ordered if change.gain == 0],
    }
    for kind, found in kinds.items():
        if found:
            cut = f", of which the first {_MOST_SHOWN} follow" if len(found) > _MOST_SHOWN else ""
            summary = tag("summary", f"{kind} by {metric}: {len(found)}{cut}")
            yield tag("details", summary, *map(_entry, found[:_MOST_SHOWN]), open="")


def _entry(change: Change) -> Element:
    before, after = change.control.split(), change.rescored.split()
    old: list[Content] = []
    new: list[Content] = []
    for action, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        for line, words, mark in ((old, before[a:b], "del"), (new, after[c:d], "ins")):
            if words:
                line += [" ".join(words) if action == "equal" else tag(mark, " ".join(words)), " "]
    lines: list[tuple[str, Sequence[Content]]] = [("sentence", [change.id]), (CONTROL, old), (RESCORED, new)]
    lines += [("reference", [text]) for text in change.references]
    return tag(
        "dl", *(part for name, text in lines for part in (tag("dt", name), tag("dd", *text, dir="auto")))
    )

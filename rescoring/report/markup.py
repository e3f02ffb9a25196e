"""HTML as a tree, in which a string is always text: nothing that a user wrote can become markup."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element

Content = Element | str


def tag(name: str, /, *content: Content, **attributes: object) -> Element:
    """An attribute's underscores stand for hyphens, and a last one is dropped, as in `class_`."""
    element = Element(
        name, {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    )
    for item in content:
        if isinstance(item, Element):
            element.append(item)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + item
        else:
            element.text = (element.text or "") + item
    return element


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Element:
    """Each row starts with its name. A cell's second line is set smaller."""

    def cell(text: str) -> Element:
        first, *rest = text.split("\n")
        return tag("td", first, *(tag("small", line) for line in rest))

    body = (tag("tr", tag("th", name, scope="row"), *map(cell, cells)) for name, *cells in rows)
    head = tag("tr", *(tag("th", name, scope="col") for name in header))
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="wide")

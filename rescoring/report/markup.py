"""HTML as a tree, in which a string is always text: nothing that a user wrote can become markup."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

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


def document(title: str, *content: Element) -> str:
    """A page that needs no other file, no script and no network."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Path(__file__).with_name("page.css").read_text("utf-8")),
    )
    page = tag("html", head, tag("body", tag("h1", title), *content), lang="en")
    return f"<!doctype html>\n{tostring(page, 'unicode', 'html')}\n"


def definitions(values: Mapping[str, str]) -> Element:
    return tag("dl", *(part for key, value in values.items() for part in (tag("dt", key), tag("dd", value))))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Element:
    """Each row starts with its name. A cell's second line is set smaller."""

    def cell(text: str) -> Element:
        first, *rest = text.split("\n")
        return tag("td", first, *(tag("small", line) for line in rest))

    body = (tag("tr", tag("th", name, scope="row"), *map(cell, cells)) for name, *cells in rows)
    head = tag("tr", *(tag("th", name, scope="col") for name in header))
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="wide")

"""A dot plot as one SVG: a row for each trial and a panel for each figure, so any values can be swept."""

import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element, tostring

from rescoring.report.markup import tag

# Pixels. The font is monospaced, so that a text's width is known without measuring it.
_CHARACTER, _ROW, _MARGIN, _GAP, _TOP, _NARROWEST_PANEL = 7.3, 24, 20, 28, 84, 220
_INK, _FAINT, _DOT, _STRIPE = "#1f2328", "#8c959f", "#0969da", "#f3f5f7"
_DECIMALS = 2


def formatted(number: float | None) -> str:
    return "-" if number is None else str(number) if isinstance(number, int) else f"{number:.{_DECIMALS}f}"


def dot_plot(
    title: str,
    keys: Sequence[str],
    trials: Sequence[Sequence[str]],
    figures: Mapping[str, Sequence[float | None]],
) -> str:
    shapes = [_text(_MARGIN, 30, title, font_size=16, font_weight="bold")]
    left: float = _MARGIN
    for key, values in zip(keys, zip(*trials, strict=True), strict=True):
        shapes.append(_heading(left, key))
        shapes += (_text(left, _middle(row), value) for row, value in enumerate(values))
        left += max(map(_width, (key, *values))) + _GAP
    for name, numbers in figures.items():
        width = max(_NARROWEST_PANEL, _width(name))
        shapes += [_heading(left, name), *_panel(left, width, numbers)]
        left += width + _GAP
    width, height = round(max(left - _GAP, _width(title) * 1.5) + _MARGIN), _TOP + _ROW * len(trials) + 44
    stripes = (
        tag("rect", x=10, y=_TOP + _ROW * row, width=width - 20, height=_ROW, fill=_STRIPE)
        for row in range(0, len(trials), 2)
    )
    background = tag("rect", width="100%", height="100%", fill="white")
    size = {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
    style = {"font_family": "monospace", "font_size": 12, "fill": _INK}
    plot = tag("svg", background, *stripes, *shapes, xmlns="http://www.w3.org/2000/svg", **size, **style)
    return f"{tostring(plot, 'unicode')}\n"


def _panel(left: float, width: float, numbers: Sequence[float | None]) -> Iterator[Element]:
    """The axis spans just the figures, as the differences are what a sweep is for."""
    drawn = {
        row: round(number, _DECIMALS)  # or differences too small to print would fill the panel
        for row, number in enumerate(numbers)
        if number is not None and math.isfinite(number)
    }
    low, high = min(drawn.values(), default=0), max(drawn.values(), default=0)
    start = left + 6
    length = width - 16 - max(_width(formatted(number)) for number in numbers)
    bottom = _TOP + _ROW * len(numbers) + 4
    if drawn:
        yield tag("path", d=f"M{start:.0f} {bottom + 4}v-4h{length:.0f}v4", fill="none", stroke=_FAINT)
        yield _text(left, bottom + 14, formatted(low), fill=_FAINT)
        if high > low:
            yield _text(start + length, bottom + 14, formatted(high), fill=_FAINT, text_anchor="middle")
    for row, number in enumerate(numbers):
        x = start + (length * (drawn[row] - low) / (high - low) if row in drawn and high > low else 0)
        if row in drawn:
            yield tag("path", d=f"M{start:.0f} {_middle(row)}H{x:.1f}", stroke=_FAINT, stroke_dasharray="1 3")
            yield tag("circle", cx=f"{x:.1f}", cy=_middle(row), r=4.5, fill=_DOT)
        yield _text(x + 10, _middle(row), formatted(number))


def _middle(row: int) -> int:
    return _TOP + _ROW * row + _ROW // 2


def _width(text: str) -> float:
    return _CHARACTER * sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _heading(x: float, text: str) -> Element:
    return _text(x, _TOP - 16, text, font_weight="bold")


def _text(x: float, middle: float, text: str, **style: object) -> Element:
    legal = "".join(letter if letter.isprintable() else "\ufffd" for letter in text)  # XML has no controls
    return tag("text", legal, x=f"{x:.1f}", y=middle + 4, **style)

"""A dot plot as one SVG: a row for each trial and a panel for each figure, so any values can be swept."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from rescoring.report.rendering import render_svg

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Inches. The font is monospaced, so that a text's width is known without measuring it.
_CHARACTER, _ROW, _GAP, _NARROWEST_PANEL = 0.076, 0.25, 0.3, 2.6
_STYLE = {"font.family": "monospace", "font.size": 9, "savefig.bbox": "tight", "savefig.pad_inches": 0.2}
_FAINT, _DOT, _STRIPE = "#8c959f", "#0969da", "#f3f5f7"
_DECIMALS = 2


def formatted(number: float | None) -> str:
    """The number as text: an integer in full, a float with fixed decimals, and None as a dash."""
    return "-" if number is None else str(number) if isinstance(number, int) else f"{number:.{_DECIMALS}f}"


def dot_plot(
    title: str, swept: Mapping[str, Sequence[str]], figures: Mapping[str, Sequence[float | None]]
) -> str:
    """The SVG. `swept` has each key's values and `figures` each panel's numbers, with one for each trial."""
    widths = [max(map(_width, [key, *values])) for key, values in swept.items()]
    widths += [max(_NARROWEST_PANEL, _width(name)) for name in figures]
    lefts = [0, *accumulate(widths[:-1])]
    rows = len(next(iter(figures.values())))

    def draw(figure: "Figure") -> None:
        # One pair of axes holds the whole table: x is in inches, and y in rows.
        figure.set_size_inches(sum(widths), _ROW * rows)
        axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.1, sum(widths) - 0.1), ylim=(rows - 0.5, -0.5))
        axes.set_axis_off()
        axes.text(0, -2.4, title, size=12, weight="bold")
        axes.barh(range(0, rows, 2), sum(widths), height=1, left=-0.1, color=_STRIPE)
        for left, heading in zip(lefts, [*swept, *figures], strict=True):
            axes.text(left, -1.1, heading, va="center", weight="bold")
        for left, values in zip(lefts, swept.values(), strict=False):
            for row, value in enumerate(values):
                axes.text(left, row, value, va="center")
        for left, numbers in zip(lefts[len(swept) :], figures.values(), strict=True):
            _draw_panel(axes, left + 0.05, numbers)

    return render_svg(draw, _STYLE)


def _draw_panel(axes: "Axes", left: float, numbers: Sequence[float | None]) -> None:
    """The axis spans just the figures, as the differences are what a sweep is for."""
    drawn = {
        row: round(number, _DECIMALS)  # or differences too small to print would fill the panel
        for row, number in enumerate(numbers)
        if number is not None and math.isfinite(number)
    }
    low, high = min(drawn.values(), default=0), max(drawn.values(), default=0)
    length = _NARROWEST_PANEL - 0.15 - max(_width(formatted(number)) for number in numbers)
    places = {row: left + length * (number - low) / (high - low or 1) for row, number in drawn.items()}
    axes.hlines(list(places), left, list(places.values()), _FAINT, "dotted", linewidth=0.8)
    axes.plot(list(places.values()), list(places), "o", color=_DOT)
    for row, number in enumerate(numbers):
        axes.text(places.get(row, left) + 0.1, row, formatted(number), va="center")
    if drawn:
        axes.hlines(len(numbers) - 0.3, left, left + length, _FAINT, linewidth=0.8, clip_on=False)
        for place, number in {left + length * (high > low): high, left: low}.items():
            axes.text(place, len(numbers) + 0.3, formatted(number), color=_FAINT, ha="center", va="center")


def _width(text: str) -> float:
    """The inches that a column needs for this text."""
    return _GAP + _CHARACTER * sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)

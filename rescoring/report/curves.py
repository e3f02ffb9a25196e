"""Training curves as an SVG chart, with perplexity on a log scale."""

import math
from collections.abc import Iterator
from itertools import cycle
from xml.etree.ElementTree import Element

import numpy as np

from cslm.training.curves import Curves
from rescoring.report.markup import tag

_WIDTH, _HEIGHT = 760, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 630, 16, 276
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777")


def chart(curves: Curves) -> Element:
    epochs, perplexities = zip(*(point for points in curves.values() for point in points), strict=True)
    last, low, high = max(2, *epochs), min(perplexities) / 1.02, max(perplexities) * 1.02

    def x(epoch: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (epoch - 1) / (last - 1), 1)

    def y(perplexity: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * math.log(perplexity / low) / math.log(high / low), 1)

    def marks() -> Iterator[Element]:
        for level in np.geomspace(low, high, 5).tolist():
            yield tag("line", x1=_LEFT, x2=_RIGHT, y1=y(level), y2=y(level), class_="grid")
            yield tag(
                "text", f"{level:.{1 if level > 10 else 2}f}", x=_LEFT - 8, y=y(level) + 4, text_anchor="end"
            )
        for epoch in range(1, last + 1, math.ceil(last / 12)):
            yield tag("text", str(epoch), x=x(epoch), y=_BOTTOM + 18, text_anchor="middle")
        yield tag("text", "epoch", x=(_LEFT + _RIGHT) / 2, y=_BOTTOM + 38, text_anchor="middle")
        colours = dict(zip(dict.fromkeys(member for member, _ in curves), cycle(_COLOURS)))
        for (member, text), points in curves.items():
            places = [(x(epoch), y(perplexity)) for epoch, perplexity in points]
            yield tag(
                "polyline",
                points=" ".join(f"{a},{b}" for a, b in places),
                stroke=colours[member],
                class_=text,
            )
            yield from (
                tag("circle", cx=a, cy=b, r=2.5, fill=colours[member]) for a, b in places if text == "dev"
            )
        for number, (member, colour) in enumerate(colours.items()):
            yield tag("circle", cx=_RIGHT + 26, cy=_TOP + 20 * number + 4, r=5, fill=colour)
            yield tag("text", member, x=_RIGHT + 38, y=_TOP + 20 * number + 8)

    return tag("svg", *marks(), viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label="Training curves")

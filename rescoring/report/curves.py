"""The plot of a model's training curves, with perplexity on a log scale."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cslm.training.curves import Curves
from rescoring.report.rendering import render_svg

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777")
_DASHED = {"linestyle": "--", "linewidth": 0.8}
_STYLE = {
    "figure.figsize": (8, 3.4),
    "font.size": 9,
    "savefig.transparent": True,  # the page may be light or dark
    "grid.color": "#88888844",
    "axes.spines.bottom": False,
    "xtick.bottom": False,
    "ytick.left": False,
}


def curves_svg(curves: Curves) -> str:
    """Each member has a colour. Its line is solid on dev, and dashed on the training batches."""
    colours = dict(zip(dict.fromkeys(member for member, _ in curves), cycle(_COLOURS)))

    def draw(figure: Figure) -> None:
        axes = figure.add_axes((0.08, 0.14, 0.75, 0.82), xlabel="epoch", yscale="log")
        for (member, part), points in curves.items():
            line: dict[str, Any] = {"marker": ".", "label": member} if part == "dev" else _DASHED
            axes.plot(*zip(*points, strict=True), color=colours[member], **line)
        levels = np.geomspace(*axes.get_ylim(), 5)
        axes.set_yticks(levels, [f"{level:.{1 if level > 10 else 2}f}" for level in levels])
        axes.minorticks_off()
        axes.locator_params("x", integer=True, min_n_ticks=1)
        axes.grid(axis="y")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    return render_svg(draw, _STYLE)

"""The plots of a run: training curves, and the error rate against the depth of the lists."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cslm.training.curves import Curves
from rescoring.report.rendering import render_svg
from rescoring.report.systems import ORACLE, RESCORED, WITHOUT_CORRECTIONS, label_of

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#777777")
_DASHED = {"linestyle": "--", "linewidth": 0.8}
_SYSTEM_LINES: dict[str, dict[str, Any]] = {
    WITHOUT_CORRECTIONS: {"color": "#e69f00"},
    RESCORED: {"color": "#0072b2", "linewidth": 2.2},
    ORACLE: {"color": "#888888", "linestyle": "--"},
}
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
    """Perplexity on a log scale. A member's line is solid on dev, and dashed on the training batches."""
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


def depths_svg(depths: Sequence[int], scores: Mapping[str, Sequence[float]], metric: str) -> str:
    """A line for each system, through its `scores` at the `depths`. `metric` names the axis."""

    def draw(figure: Figure) -> None:
        axes = figure.add_axes((0.07, 0.14, 0.71, 0.82), xlabel="hypotheses in each list", ylabel=metric)
        for system, own in scores.items():
            axes.plot(depths, own, marker=".", label=label_of(system), clip_on=False, **_SYSTEM_LINES[system])
        if depths[-1] > len(depths):
            axes.set_xscale("log")
        axes.set_xticks(depths, list(map(str, depths)))
        axes.minorticks_off()
        axes.set_ylim(0, 1.08 * max(map(max, scores.values())) or 1)
        axes.grid(axis="y")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)

    return render_svg(draw, _STYLE)

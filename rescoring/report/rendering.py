"""Pages are made by Jinja2 and plots by matplotlib. Both are imported late, and both keep text as text."""

import io
import threading
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cslm.runtime.plurals import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, so the viewer's fonts draw it, in any script
    "svg.hashsalt": "cslm",  # or the ids would be random
    "text.parse_math": False,  # a $ is a dollar
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))

_drawing = threading.Lock()


def render_page(template: str, **values: object) -> str:
    """The HTML that a file in templates/ makes of the `values`, all of which are escaped."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("rescoring.report")
    pages = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return pages.get_template(template).render(values, counted=counted) + "\n"


def render_svg(draw: Callable[["Figure"], None], style: dict[str, Any]) -> str:
    """An `<svg>` element, which is the same each time, whatever the user's matplotlib settings are.

    Args:
        draw: Fills an empty figure.
        style: matplotlib's rcParams for this figure. It reads some only from its global table, so they stand
            there during this call, and the user's own are put back afterwards.
    """
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    with _drawing, matplotlib.style.context(["default", _STYLE | style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(figure := Figure())
        for text in figure.findobj(Text):  # XML has no control characters
            text.set_text("".join(letter if letter.isprintable() else "\ufffd" for letter in text.get_text()))
        figure.savefig(file := io.StringIO(), format="svg", metadata=_NO_METADATA)
    svg = file.getvalue()
    return svg[svg.index("<svg") :]

"""Plain tables of figures, for a terminal or a text file."""

from collections.abc import Sequence


def aligned(header: Sequence[str], rows: Sequence[Sequence[str | float]]) -> list[str]:
    """The table's lines. The first column is set to the left, the others to the right, with two decimals."""
    cells = [header, *([_spelled(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, values, widths[1:])]) for name, *values in cells
    ]


def _spelled(cell: str | float) -> str:
    if isinstance(cell, str):
        first, _, second = cell.partition("\n")  # a page sets the second line smaller
        return f"{first} ({second})" if second else first
    return f"{cell:.2f}" if abs(cell) < 1e9 else f"{cell:.2e}"

"""Scorers that other packages offer through an entry point."""

from importlib.metadata import entry_points
from typing import Any

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.options import LoadOptions
from cslm.scorers.table import ENTRY_POINT_GROUP


def open_plugin(given: FilePath, options: LoadOptions) -> Any:
    """For `NAME` or `NAME:ARGUMENT`: call that entry point, with any argument, and return its scorer."""
    name, colon, argument = str(given).partition(":")
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name not in installed.names:
        if name in ("http", "https"):
            raise InputError(f"{given}: is an address; write a hub's model as hf:NAME, or download the file")
        others = "".join(f", or name {other}" for other in sorted(installed.names))
        raise InputError(
            f"{given}: no such file, and no installed package offers a scorer called {name}; "
            f"install its package{others}"
        )
    try:
        return installed[name].load()(*[argument] if colon else [])
    except Exception as error:  # it is another package's code
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        raise InputError(
            f"{given}: the plug-in {installed[name].value} cannot be opened ({reason}); "
            f"check its package, and what it takes as {name}:ARGUMENT"
        ) from error

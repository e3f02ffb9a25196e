"""A package's public names, each imported when it is first used: torch and Lightning take seconds."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any


def imported(package: str, name: str, modules: Mapping[str, str]) -> Any:
    """The public `name`, from the job module of that name or else from its entry in `modules`."""
    if name not in import_module(package).__all__:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return getattr(import_module(f"{package}.{modules.get(name, f'jobs.{name}')}"), name)

"""Gives a function the keywords that a class of options declares."""

import inspect
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from cslm.runtime.options import Options, declared_keys

Keywords = ParamSpec("Keywords")
OwnOptions = TypeVar("OwnOptions", bound=Options)
Returned = TypeVar("Returned")


def takes(
    options_type: Callable[Keywords, OwnOptions],
) -> Callable[[Callable[[OwnOptions], Returned]], Callable[Keywords, Returned]]:
    """Turn a function of one options object into one that takes each option as a keyword.

    Type checkers, `inspect.signature` and `help` all see the keywords.
    """
    group: Any = options_type

    def decorate(function: Callable[[OwnOptions], Returned]) -> Callable[Keywords, Returned]:
        @wraps(function)
        def with_keywords(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Returned:
            return function(group.from_keywords(*arguments, **keywords))

        returned = inspect.signature(function).return_annotation
        vars(with_keywords)["__signature__"] = inspect.signature(group).replace(return_annotation=returned)
        lines = (
            f"{key.replace('.', '_')}: {each.metadata['help']}" for key, each in declared_keys(group).items()
        )
        arguments = textwrap.indent("\n".join(lines), "    ")
        with_keywords.__doc__ = f"{inspect.getdoc(function)}\n\nArgs:\n{arguments}"
        return with_keywords

    return decorate

"""Gives a function the keywords that a class of options declares."""

import difflib
import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from inspect import Parameter, Signature
from typing import Any, ParamSpec, TypeVar

from cslm.runtime.options import Options, declared_keys

Parameters = ParamSpec("Parameters")
OwnOptions = TypeVar("OwnOptions", bound=Options)
Returned = TypeVar("Returned")


def takes(
    options_type: Callable[Parameters, OwnOptions],
) -> Callable[[Callable[[OwnOptions], Returned]], Callable[Parameters, Returned]]:
    """Turn a function of one options object into one that takes each option as a keyword.

    Type checkers, `inspect.signature` and `help` all see the keywords.
    """
    group: Any = options_type

    def decorate(function: Callable[[OwnOptions], Returned]) -> Callable[Parameters, Returned]:
        helps = {key.replace(".", "_"): each.metadata["help"] for key, each in declared_keys(group).items()}
        declared = inspect.signature(group).parameters
        positional = [name for name, each in declared.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
        # A preset's keys are keywords, but no fields.
        parameters = {
            name: declared.get(name) or Parameter(name, Parameter.KEYWORD_ONLY, default=...)
            for name in (*positional, *helps, *group.preset_groups, *declared)
        }

        @wraps(function)
        def with_keywords(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Returned:
            if unknown := sorted(keywords.keys() - parameters.keys()):
                hint = suggestion(unknown[0], parameters)
                raise TypeError(f"{function.__name__}() has no keyword {unknown[0]!r}{hint}")
            if len(arguments) > len(positional):
                by_position = ", ".join(positional) or "nothing"
                raise TypeError(f"{function.__name__}() takes {by_position} by position; name the others")
            return function(group.from_keywords(*arguments, **keywords))

        returned = inspect.signature(function).return_annotation
        vars(with_keywords)["__signature__"] = Signature(
            list(parameters.values()), return_annotation=returned
        )
        lines = "".join(f"\n    {keyword}: {help}" for keyword, help in helps.items())
        with_keywords.__doc__ = f"{inspect.getdoc(function)}\n\nArgs:{lines}"
        return with_keywords

    return decorate


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The words " (did you mean ...?)" for the choices that are nearest to `word`, or else nothing."""
    names = list(choices)
    matches = [name for name in names if name.endswith(f".{word}")] or difflib.get_close_matches(
        word, names, 1
    )
    return f" (did you mean {' or '.join(map(repr, matches))}?)" if matches else ""

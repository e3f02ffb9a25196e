"""How an option is declared. Python's keywords, Hydra's schema and `--help` are all made from that.

    class SearchOptions(Options):
        restarts: int = option("random starting points", default=20, check=at_least(0))

A module that declares options imports nothing heavy, so that help and mistakes are answered at once.
"""

import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import Field, dataclass, field, fields, replace
from numbers import Integral, Real
from pathlib import Path
from types import GenericAlias, NoneType
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform, get_args

from cslm.errors import InputError, check_choice
from cslm.runtime.decisions import announce
from cslm.runtime.presets import preset_keywords

Check = Callable[[str, Any], None]  # takes a key and its value, and raises an InputError for a bad one
Names = str | Sequence[str]  # one name, or several
PresetName = Any  # a string, which is replaced by the preset's options before a job sees it

# A keyword that starts with one of these has a dot after it on the command line.
_KEY_GROUPS = ("train", "dev", "test", "added", "second_dev", "fine_tune")
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "a string"}
_ACCEPTED_TYPES = {bool: Integral, int: Integral, float: Real, str: str}


class _Required:
    def __repr__(self) -> str:
        return "REQUIRED"


REQUIRED: Any = _Required()


class _Checks(NamedTuple):
    """What is checked of one option. It is worked out once, since groups are made for every request."""

    name: str
    key: str
    plain_type: type | None
    item_type: type | None  # if it is a list
    may_be_none: bool
    check: Check | None
    sound_default: Any  # which needs no check; or else an object that no value is


class IdleKeys(NamedTuple):
    """Keys that have no effect under some values of the others. A class lists these as its `idle_keys`.

    Attributes:
        keys: As they are typed on the command line.
        are_idle: Takes the options, and tells whether the keys have no effect under them.
        reason: Why they have none, for the message.
        is_refused: Whether to refuse them, because the result would not be what they ask for. Otherwise
            one line names them, so that a sweep or a preset can give them to jobs of every kind.
    """

    keys: Sequence[str]
    are_idle: Callable[[Any], object]
    reason: str
    is_refused: bool = False


def option(help: str, *, default: Any = REQUIRED, check: Check | None = None, kw_only: bool = True) -> Any:
    """Declare a field of an `Options` class as an option.

    Args:
        help: One line for `--help` and for the public function's docstring.
        default: The value where the user gives none. Where the type allows None, that is not checked.
        check: What the value must satisfy beyond its type, such as `at_least(1)`.
        kw_only: False lets Python callers give the option by position.
    """
    metadata = {"help": help, "check": check, "default": default}
    if isinstance(default, list | dict):
        return field(default_factory=lambda: copy(default), metadata=metadata, kw_only=kw_only)
    return field(default=default, metadata=metadata, kw_only=kw_only)


def redeclared(group: "type[Options]", name: str, *, default: Any, note: str = "") -> Any:
    """Another group's option with a new default, and with a `note` at the end of its help."""
    declared = group.__dataclass_fields__[name].metadata
    return option(declared["help"] + note, default=default, check=declared["check"])


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(option, redeclared))
class Options:
    """Every subclass is a frozen dataclass that checks its values. A job's options inherit from groups."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    key_prefix: ClassVar[str] = ""  # for a group that is nested in another, as in `ensemble.epochs`
    preset_groups: ClassVar[tuple[str, ...]] = ()  # folders of conf/; an earlier one's preset wins
    idle_keys: ClassVar[tuple[IdleKeys, ...]] = ()  # beside those of its base classes
    _all_idle_keys: ClassVar[list[IdleKeys]]
    _nested_groups: ClassVar[dict[str, "type[Options]"]]
    _path_names: ClassVar[list[str]]
    _checks: ClassVar[list[_Checks]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)
        declared = [each for each in fields(cls) if each.metadata]
        cls._nested_groups = {each.name: group for each in declared if (group := nested_group(each.type))}
        cls._path_names = [each.name for each in declared if may_be_path(each.type)]
        cls._all_idle_keys = [each for base in cls.__mro__ for each in vars(base).get("idle_keys", ())]
        cls._checks = [
            _Checks(
                each.name,
                cls.key_prefix + _dotted(each.name),
                plain_type_of(each.type),
                item_type_of(each.type),
                each.type is Any or NoneType in get_args(each.type),
                each.metadata["check"],
                each.default if isinstance(each.default, int | float | str | None) else object(),
            )
            for each in declared
        ]

    def __post_init__(self) -> None:
        values = vars(self)
        for checks in self._checks:
            value = values[checks.name]
            if value is checks.sound_default:
                continue
            name, key, plain_type, item_type, may_be_none, check, _ = checks
            if value is None and may_be_none:
                continue
            if value is REQUIRED:
                raise TypeError(f"the keyword {key.replace('.', '_')} is required")
            if plain_type and type(value) is not plain_type:
                value = vars(self)[name] = _converted(key, value, plain_type)
            if item_type:
                if isinstance(value, str) or not isinstance(value, Iterable):
                    items = ",".join(str(value).strip("[]").replace(",", " ").split())
                    raise InputError(f"{key}={value!r}: must be a list, such as [{items}]")
                value = vars(self)[name] = [
                    each if type(each) is item_type else _converted(key, each, item_type) for each in value
                ]
            if value is None:
                raise InputError(f"{key}=None: needs a value")
            if check:
                check(key, value)

    def value_of(self, key: str) -> Any:
        """The value of a key as it is typed on the command line, such as `dev.refs`."""
        group, _, inner = key.partition(".")
        if inner and group in self._nested_groups:
            return getattr(getattr(self, group), inner)
        return getattr(self, key.replace(".", "_"))

    def announce_idle_keys(self) -> None:
        """Name the given keys that have no effect. A job calls this once it has checked its input."""
        for keys, reason in self._given_idle_keys(is_refused=False):
            announce(f"ignoring {keys}: {reason}")

    def _given_idle_keys(self, is_refused: bool) -> Iterator[tuple[str, str]]:
        for each in self._all_idle_keys:
            if each.is_refused == is_refused and each.are_idle(self):
                declared = declared_keys(type(self))
                if given := [f"{key}=" for key in each.keys if _is_given(self.value_of(key), declared[key])]:
                    yield " ".join(given), each.reason

    @classmethod
    def from_options(cls, options: "Options", **changes: Any) -> Self:
        """This group's part of a job's `options`, with any `changes`."""
        shared = {name: value for name, value in vars(options).items() if name in cls.__dataclass_fields__}
        return cls(**shared | changes)

    @classmethod
    def from_keywords(cls, *arguments: Any, **keywords: Any) -> Self:
        """The options of a call, which may name a preset and change its keys, as `ensemble_epochs` does."""
        for group in cls.preset_groups:
            if isinstance(keywords.get(group), str):
                keywords = preset_keywords(group, keywords.pop(group)) | keywords
        for name, nested in cls._nested_groups.items():
            own = [keyword for keyword in keywords if keyword.startswith(f"{name}_")]
            changes = {keyword.removeprefix(f"{name}_"): keywords.pop(keyword) for keyword in own}
            given = keywords.get(name)
            if not isinstance(given, nested | None):
                raise InputError(f"{name}={given!r}: must be a preset's name, or a {nested.__name__}")
            keywords[name] = replace(given, **changes) if given else nested(**changes)
        options = cls(*arguments, **keywords)
        for name in cls._path_names:
            vars(options)[name] = _from_home(getattr(options, name))
        if refused := next(options._given_idle_keys(is_refused=True), None):
            raise InputError(": ".join(refused))
        return options


def _is_given(value: Any, declared: Field[Any]) -> bool:
    """Whether the value asks for something. Where the default is null, false, 0 and [] ask for nothing."""
    if (default := declared.metadata["default"]) is not None:
        return value != default
    return bool(value) if isinstance(value, int | list | tuple | None) else True


def declared_keys(group: type[Options]) -> dict[str, Field[Any]]:
    """Each key as it is typed on the command line, and its declaration. The class's own keys come first."""
    names = dict.fromkeys(name for base in group.__mro__ for name in vars(base).get("__annotations__", ()))
    keys: dict[str, Field[Any]] = {}
    for declared in filter(None, map(group.__dataclass_fields__.get, names)):
        if "help" in declared.metadata:
            keys[group.key_prefix + _dotted(declared.name)] = declared
    for nested in group._nested_groups.values():
        keys |= declared_keys(nested)
    return keys


def _dotted(keyword: str) -> str:
    group = next((group for group in _KEY_GROUPS if keyword.startswith(f"{group}_")), None)
    return f"{group}.{keyword[len(group) + 1 :]}" if group else keyword


def nested_group(annotation: Any) -> type[Options] | None:
    """The group of options that a field of this type holds, if it holds one."""
    groups = (each for each in get_args(annotation) if isinstance(each, type) and issubclass(each, Options))
    return next((group for group in groups if group.key_prefix), None)


def may_be_path(annotation: Any) -> bool:
    """Whether an option of this type names files."""
    return annotation == os.PathLike[str] or any(map(may_be_path, get_args(annotation)))


def plain_type_of(annotation: Any) -> type | None:
    """bool, int, float or str, if the annotation is one of those with or without None."""
    return next((plain for plain in _TYPE_NAMES if annotation in (plain, plain | None)), None)


def item_type_of(annotation: Any) -> type | None:
    """The type of the items, if the annotation is a list of plain values with or without None."""
    for plain in _TYPE_NAMES:
        if annotation in (GenericAlias(list, plain), GenericAlias(Sequence, plain) | None):
            return plain
    return None


def _converted(key: str, value: Any, plain_type: type) -> Any:
    """The value as Python's own type. It may be one of numpy's scalars, which JSON could not store."""
    plain = value.tolist() if hasattr(value, "tolist") else value
    is_bool_for_number = isinstance(plain, bool) and plain_type is not bool
    if is_bool_for_number or not isinstance(plain, _ACCEPTED_TYPES[plain_type]):
        raise InputError(f"{key}={value!r}: must be {_TYPE_NAMES[plain_type]}")
    return plain_type(plain)


def _from_home(value: Any) -> Any:
    """The path or paths with `~/` as the home folder, as a shell would have them. Other values stay."""
    if isinstance(value, list | tuple) and all(isinstance(each, str | os.PathLike) for each in value):
        return list(map(_from_home, value))
    is_from_home = isinstance(value, str | os.PathLike) and os.fspath(value).startswith("~/")
    return Path(value).expanduser() if is_from_home else value


def listed(values: Any) -> list[Any]:
    """The values of an option that takes one or several, as a list."""
    return [] if values is None else list(values) if isinstance(values, list | tuple) else [values]


def must_be(wanted: str, holds: Callable[[Any], bool]) -> Check:
    """A check whose message says that the value must be `wanted`."""

    def check(key: str, value: Any) -> None:
        if not holds(value):
            raise InputError(f"{key}={value}: must be {wanted}")

    return check


def at_least(least: float) -> Check:
    """Give `least` as a float for an option that is one, so that the message excludes infinity too."""
    wanted = f"a finite number, {least:g} or more" if isinstance(least, float) else f"{least} or more"
    return must_be(wanted, lambda value: least <= value < math.inf)


def above(bound: float) -> Check:
    """A check for a finite number that is greater than `bound`."""
    return must_be(f"a number above {bound}", lambda value: bound < value < math.inf)


def between(least: float, most: float) -> Check:
    """A check for a number in this range, with both its ends."""
    return must_be(f"from {least} to {most}", lambda value: least <= value <= most)


def one_of(choices: Collection[str]) -> Check:
    """Where the option takes several values, each must be one of the choices."""

    def check(key: str, values: Any) -> None:
        for value in listed(values) or ["[]"]:
            check_choice(key, value, choices)

    return check

"""What the commands' typed configs have in common. The defaults are in conf/."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from inspect import signature
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

if TYPE_CHECKING:
    from cslm.text.units import Units
    from rescoring.nbest.options import Reading

Result = TypeVar("Result")
Paths = Any  # one path or a list of them, for which OmegaConf has no type; a list once settled
Devices = Annotated[Any, "devices"]  # likewise one or a list


@dataclass
class Common:
    device: Devices
    threads: int | None
    seed: int
    report: Path | None
    summary: Path | None


@dataclass
class ModelKeys(Common):
    """Of the commands that score with a model."""

    memory: int
    precision: str
    fused: bool
    unknown_mass: str


@dataclass
class ShardKeys:
    shards: int
    shard: int | None


@dataclass
class SpellingKeys:
    """The switches that work word by word."""

    lowercase: bool | None
    uppercase: bool | None
    unescape: bool | None
    allow_unknown: bool

    def unit_keys(self) -> dict[str, Any]:
        return {
            field.name: getattr(self, field.name) for field in fields(UnitKeys) if hasattr(self, field.name)
        }

    def units(self) -> "Units":
        from cslm.text.units import Units

        return Units(**self.unit_keys())


@dataclass
class UnitKeys(SpellingKeys):
    join_subwords: bool | None
    characters: bool | None
    split_punctuation: bool | None
    strip_punctuation: bool | None


@dataclass
class SentenceKeys:
    """Of the commands that read files of sentences."""

    ids: bool | None


@dataclass
class ReferenceKeys(SentenceKeys):
    check_references: bool
    ignore_undecoded: bool


@dataclass
class ReadingKeys:
    format: str | None
    beam_size: int | None
    acoustic_scale: float | None
    rank_by: str | None

    def reading(self, manifest: Path | None) -> "Reading":
        from rescoring.nbest.options import Reading

        return Reading(self.format, manifest, self.beam_size, self.acoustic_scale, self.rank_by)


@dataclass
class HearingKeys:
    input_format: str | None
    plf_scores: str | None
    lattice_scale: float | None
    least_posterior: float
    most_empty: float
    acoustic_scale: float | None
    manifest: Path | None
    beam_size: int | None
    ids: bool | None

    def hearing(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(HearingKeys)}


def key_types(config: type, prefix: str = "") -> dict[str, Any]:
    """Every key as the user types it, groups included."""
    types: dict[str, Any] = {}
    for field in fields(config):
        types[prefix + field.name] = field.type
        if isinstance(field.type, type) and is_dataclass(field.type):
            types |= key_types(field.type, f"{prefix}{field.name}.")
    return types


def called(function: Callable[..., Result], config: Any, **given: Any) -> Result:
    """Each parameter that is not given takes the key of its name, in which `_` may stand for a dot."""
    keys = {key.replace(".", "_"): attrgetter(key)(config) for key in key_types(type(config))}
    keys["device"] = config.device[0]
    return function(**{name: keys[name] for name in signature(function).parameters if name in keys} | given)

"""The settings of an ensemble. The presets are the files in conf/ensemble."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import yaml

from cslm.errors import InputError, check_choice

# A wheel carries conf/ inside this package; a checkout has it alongside.
_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

LONGEST_ORDER = 32


@dataclass(kw_only=True)
class Recipe:
    """docs/training.md explains each field."""

    projections: list[int]
    order: int
    hidden: int
    activation: str
    blocks: int
    layer_norm: bool
    tied: bool
    cuts: list[int]
    start: str
    shortlist: int | None
    right_to_left: int | None
    source_layers: int
    heads: int

    optimizer: str
    learning_rate: float
    decay: float | None
    weight_decay: float
    dropout: float
    batch_size: int
    bunch_size: int
    epochs: int
    patience: int
    precision: str

    backoff_order: int

    @classmethod
    def preset(cls, name: str) -> Self:
        presets = {path.stem: path for path in sorted((CONF / "ensemble").glob("*.yaml"))}
        check_choice("ensemble", name, presets)
        return cls(**yaml.safe_load(presets[name].read_bytes()))

    def reversed_networks(self, reads_source: bool) -> int:
        if self.right_to_left is not None:
            return self.right_to_left
        return len(self.projections) // 2 if reads_source and not self.shortlist else 0

    def __post_init__(self) -> None:
        rules = {
            "projections": (min(self.projections, default=0) >= 1, "a list of sizes, one for each network"),
            "order": (2 <= self.order <= LONGEST_ORDER, f"from 2 to {LONGEST_ORDER}"),
            "hidden": (self.hidden >= 2, "2 or more"),
            "activation": (self.activation in ("tanh", "gelu"), "tanh or gelu"),
            "blocks": (self.blocks >= 0, "0 or more"),
            "cuts": (self.cuts == sorted(set(self.cuts)) and min(self.cuts, default=1) > 0, "rising, from 1"),
            "shortlist": (self.shortlist is None or self.shortlist >= 1, "1 or more, or null"),
            "right_to_left": (
                0 <= (self.right_to_left or 0) < (1 if self.shortlist else len(self.projections)),
                "fewer than all the networks, and 0 with a short-list",
            ),
            "source_layers": (self.source_layers >= 0, "0 or more"),
            "heads": (self.heads >= 1, "1 or more"),
            "start": (self.start in ("random", "neighbours"), "random or neighbours"),
            "optimizer": (self.optimizer in ("adamw", "sgd"), "adamw or sgd"),
            "learning_rate": (0 < self.learning_rate < math.inf, "above 0"),
            "decay": (self.decay is None or 0 < self.decay <= 1, "above 0 and at most 1, or null"),
            "weight_decay": (0 <= self.weight_decay < math.inf, "0 or more"),
            "dropout": (0 <= self.dropout < 1, "at least 0 and under 1"),
            "batch_size": (self.batch_size >= 1, "1 or more"),
            "bunch_size": (1 <= self.bunch_size <= 256, "from 1 to 256"),  # as far as bf16 can count
            "epochs": (self.epochs >= 1, "1 or more"),
            "patience": (self.patience >= 1, "1 or more"),
            "precision": (self.precision in ("auto", "float32", "bf16"), "auto, float32 or bf16"),
            "backoff_order": (1 <= self.backoff_order <= LONGEST_ORDER, f"from 1 to {LONGEST_ORDER}"),
        }
        for key, (holds, wanted) in rules.items():
            if not holds:
                raise InputError(f"ensemble.{key}={getattr(self, key)}: must be {wanted}")

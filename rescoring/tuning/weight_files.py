"""Reading weights: the JSON that `Weights.save` writes, or a moses.ini."""

import json
import math
from pathlib import Path
from typing import Any

from cslm.disk.files import FilePath, read_utf8
from cslm.errors import InputError
from cslm.runtime.plurals import counted
from rescoring.nbest.formats.documents import without_repeats
from rescoring.tuning.moses_ini import read_moses_ini
from rescoring.tuning.weights import WEIGHTS_FORMAT, DenseWeights, HiddenPenalty, Weights

_KEYS = ("format", "version", "dense", "sparse", "total", "hidden_penalty")


def read_weights(path: FilePath) -> Weights:
    """The weights in a file of either kind. A damaged file is refused, as are weights that are all 0."""
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder; name a weights file, or give a run to `cslm rerank` as run=")
    text = read_utf8(path).decode()
    if text.lstrip().startswith("{") or f'"{WEIGHTS_FORMAT.header["format"]}"' in text:
        content = WEIGHTS_FORMAT.decoded(text, path, parse_int=float, object_pairs_hook=without_repeats)
        try:
            weights = _from_json(content, path)
        except ValueError as damage:  # valid JSON, but not as `Weights.save` writes it
            raise WEIGHTS_FORMAT.damaged(path, str(damage)) from None
    else:
        weights = read_moses_ini(text, path)
    weights.check_nonzero()
    return weights


def _from_json(content: dict[str, Any], path: FilePath) -> Weights:
    if unknown := [key for key in content if key not in _KEYS]:
        raise ValueError(f"it has the unknown key {unknown[0]!r}")
    dense = _dense(content.get("dense"), "dense")
    sparse = _table(content.get("sparse", {}), "sparse")
    hidden = content.get("hidden_penalty")
    return Weights(
        dense=dense,
        sparse={name: _number(weight, name) for name, weight in sparse.items()},
        total=_number(content.get("total", 0.0), "total"),
        hidden_penalty=None if hidden is None else _hidden_penalty(_table(hidden, "hidden_penalty"), dense),
        origin=str(path),
    )


def _hidden_penalty(content: dict[str, Any], dense: DenseWeights) -> HiddenPenalty:
    size, first_pass = _number(content.get("size"), "size"), _dense(content.get("first_pass"), "first_pass")
    if not size:
        raise ValueError("the hidden penalty's size is 0, where no penalty is written as null")
    for name in first_pass.keys() & dense.keys():
        if len(first_pass[name]) != len(dense[name]):
            weights = counted(len(dense[name]), "weight")
            raise ValueError(f"{name!r} has {weights}, but not as many in 'first_pass'")
    return HiddenPenalty(size, first_pass)


def _dense(value: object, key: str) -> DenseWeights:
    return {
        name: tuple(_number(weight, name) for weight in (weights if isinstance(weights, list) else [weights]))
        for name, weights in _table(value, key).items()
    }


def _table(value: object, key: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{key!r} is missing, or not a table in braces")
    return value


def _number(value: object, key: str) -> float:
    if not isinstance(value, float) or not math.isfinite(value):
        raise ValueError(f"{key!r} needs a finite number, not {json.dumps(value)[:40]}")
    return value

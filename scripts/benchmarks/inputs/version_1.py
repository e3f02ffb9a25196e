"""A copy of a model in format version 1, so that release 0.1 can be timed with the same model."""

import json
import shutil
from pathlib import Path

import numpy as np
import safetensors.numpy

from cslm.backoff.building import Level
from cslm.backoff.table import BackoffTable
from cslm.disk.checksums import checksum
from cslm.text.vocabulary import Vocabulary

_SWITCHES = ("lowercase", "uppercase", "join_subwords", "unescape")  # those that release 0.1 knows


def in_version_1(model: Path, scratch: Path) -> Path:
    """A copy of the model folder in `scratch`. An ARPA file is returned as it is."""
    if model.is_file():
        return model
    copy = Path(shutil.copytree(model, scratch / f"{model.name}.version-1"))
    manifest = json.loads((copy / "model.json").read_bytes())
    for member in manifest["members"]:
        if member["kind"] == "table":
            del manifest["sha256"][member["file"]]
            table = BackoffTable.open(model / member["file"], Vocabulary.read(model / member["vocabulary"]))
            member["file"] = f"{member['name']}.safetensors"
            _write_table(table.levels(), copy / member["file"])
            manifest["sha256"][member["file"]] = checksum(copy / member["file"])
    manifest |= {"version": 1, "units": {name: manifest["units"][name] for name in _SWITCHES}}
    (copy / "model.json").write_text(json.dumps(manifest))
    return copy


def _write_table(levels: list[Level], path: Path) -> None:
    """The layout is that of `cslm.backoff.table_version_1`."""
    arrays = {name: np.concatenate([getattr(level, name) for level in levels]) for name in Level._fields}
    arrays |= {name: arrays[name].astype(np.int32) for name in ("contexts", "words")}
    arrays["counts"] = np.array([len(level.words) for level in levels], np.int64)
    safetensors.numpy.save_file(arrays, path)

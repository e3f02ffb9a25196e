"""Paths as they are typed: with `~` and `-`, and checked before seconds go on imports."""

import glob
import os
import re
from pathlib import Path
from typing import Any, get_args

from cslm.disk.guard import OUTPUT_KEYS
from cslm.disk.pretrained_files import hub_hint
from cslm.errors import InputError
from cslm.jobs.job import takes_several_paths
from cslm.runtime.options import declared_keys, listed, may_be_path
from cslm.scorers.table import needs_no_file
from rescoring.cli.schema import mapping_keys, options_type

STDIN, STDOUT = Path("/dev/stdin"), Path("/dev/stdout")  # what "-" means

_INLINE_WEIGHTS = re.compile(r"\{|\w+[:=] *-?[\d.]+(,|$)")
_MODEL_KEYS = ("model", "acoustic", "init", "system", "extra_models", "lowercase_models", "case_model")


def with_paths(command: str, keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords, with a `Path` for each name. An input that does not exist is refused."""
    found: list[tuple[str, Path]] = []
    keywords = dict(keywords)
    for key, declared in declared_keys(options_type(command)).items():
        keyword = key.replace(".", "_")
        if not may_be_path(declared.type) or keywords.get(keyword) is None:
            continue
        if key in mapping_keys(command) and isinstance(keywords[keyword], dict):
            continue
        if int in get_args(declared.type) and re.fullmatch(r"-?[0-9]+(_[0-9]+)*", str(keywords[keyword])):
            keywords[keyword] = int(keywords[keyword])  # the key takes a number or a file
        else:
            paths = [_path_of(key, str(name)) for name in listed(keywords[keyword])]
            if not paths or (paths[1:] and not takes_several_paths(declared.type)):
                raise InputError(
                    f"{key}={keywords[keyword]}: give {'just' if paths else 'at least'} one file"
                )
            keywords[keyword] = paths if takes_several_paths(declared.type) else paths[0]
            found += ((key, path) for path in paths if isinstance(path, Path))
    for stream in STDIN, STDOUT:
        if len(keys := [f"{key}=-" for key, path in found if path == stream]) > 1:
            raise InputError(f"{' and '.join(keys)} cannot share {stream}; name a file for one of them")
    for key, path in found:
        if not (key in OUTPUT_KEYS or path.exists() or (key in _MODEL_KEYS and needs_no_file(path))):
            raise InputError(f"{path}: no such file or folder; check {key}={_hint(command, key, path)}")
    return keywords


def _hint(command: str, key: str, path: Path) -> str:
    if key in ("weights", "init") and _INLINE_WEIGHTS.match(str(path)):
        if key in mapping_keys(command):  # a shell splits the braces at their commas
            return ", and write numbers in braces and quotes, as in 'weights={LM0:0.5,WordPenalty0:-1}'"
        return ", which takes a file and no numbers; edit one that `cslm tune` wrote, or a moses.ini"
    if swept := _swept_paths(path):
        return f", and choose one of a sweep's outputs, such as {swept[0]}"
    if key.endswith("hotwords") and not path.suffix:
        return ", which takes a file with one word or phrase a line"
    if "*" in str(path):
        return ", where * is not expanded"
    if "," in str(path):
        return ", and write several as [A,B]"
    takes_models = key in ("model", "acoustic") or (command, key) == ("train", "init")
    return hub_hint(path) if takes_models else ""


def _swept_paths(path: Path) -> list[Path]:
    """The outputs that a sweep wrote in the place of this one, whose names have gained `.key=value`."""
    stem = glob.escape(path.name.partition(".")[0])
    return sorted(path.parent.glob(f"{stem}.*=*{glob.escape(path.suffix)}")) if stem else []


def _path_of(key: str, name: str) -> Path | str:
    if key == "model" and needs_no_file(name):
        return name  # as a path, a plug-in's argument would lose a doubled or a last slash
    return (STDOUT if key in OUTPUT_KEYS else STDIN) if name == "-" else expanded(name)


def expanded(name: str | Path) -> Path:
    """With ~ as the home folder. As in a shell, a name such as ~nobody-here stays as it is."""
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path.expanduser raises for such a name

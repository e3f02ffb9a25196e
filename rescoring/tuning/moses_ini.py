"""The weights in a moses.ini, of the new style (`[weight]`) or the old (`[weight-l]` and so on)."""

import io
import math
from collections.abc import Iterator
from pathlib import Path

from cslm.disk.files import FilePath, read_utf8
from cslm.errors import InputError
from rescoring.tuning.weights import MOSES_PENALTY, DenseWeights, HiddenPenalty, Weights

_UNKNOWN_WORDS = "UnknownWordPenalty0"  # it has a weight, but no column in a list
_OLD_LABELS = {
    "[weight-d]": "d",
    "[weight-l]": "lm",
    "[weight-t]": "tm",
    "[weight-w]": "w",
    "[weight-i]": "I",
    "[weight-generation]": "g",
    "[weight-u]": _UNKNOWN_WORDS,
}


def read_moses_ini(text: str, path: FilePath) -> Weights:
    """The weights in the `text` of a moses.ini. Its `path` names it in errors, and locates a weight file."""
    named: DenseWeights = {}
    sparse: dict[str, float] = {}
    section = ""
    for place, line in ini_lines(text, path):
        if line.startswith("["):
            section = line
        elif section == "[weight]":
            name, _, values = line.rpartition("=")
            if len(name.split()) != 1 or not values:
                raise InputError(f"{place}: is not a weight; write one feature a line, as 'LM0= 0.5'")
            named[name.strip()] = _numbers(values, place)
        elif section in _OLD_LABELS:
            label = _OLD_LABELS[section]
            named[label] = named.get(label, ()) + _numbers(line, place)
        elif section == "[weight-file]":
            sparse |= _read_sparse_weights(Path(path).parent / line)
    if not named:
        raise InputError(
            f"{path}: holds no weights; give a file that tune wrote, or a moses.ini with [weight]"
        )

    penalty = MOSES_PENALTY * named.pop(_UNKNOWN_WORDS, (1.0,))[0]
    sparse |= {name: weights[0] for name, weights in named.items() if "_" in name and len(weights) == 1}
    dense = {name: weights for name, weights in named.items() if name not in sparse}
    hidden = HiddenPenalty(penalty, dense) if penalty else None
    return Weights(dense, sparse, hidden_penalty=hidden, origin=str(path))


def _read_sparse_weights(path: Path) -> dict[str, float]:
    weights = {}
    for number, line in enumerate(read_utf8(path).splitlines(), 1):
        fields = [field.decode() for field in line.split()]
        if fields and not fields[0].startswith("#"):
            if len(fields) != 2:
                raise InputError(f"{path}:{number}: is not a sparse weight; write it as 'name 0.5'")
            weights[fields[0]] = _numbers(fields[1], f"{path}:{number}")[0]
    if all(name.endswith("=") for name in weights):  # typed as under [weight]; a lone name may end in "="
        return {name[:-1]: weight for name, weight in weights.items()}
    return weights


def ini_lines(text: str, path: FilePath) -> Iterator[tuple[str, str]]:
    """The place and content of each line that is more than a comment."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if content := line.partition("#")[0].strip():
            yield f"{path}:{number}", content


def _numbers(text: str, place: str) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, text.split()))
    except ValueError:
        numbers = ()
    if not numbers or not all(map(math.isfinite, numbers)):
        raise InputError(
            f"{place}: {text.strip()[:60]!r} is not a row of finite numbers; write them as '0.5 -1'"
        )
    return numbers

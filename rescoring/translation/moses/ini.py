"""A phrase-based moses.ini as a system. What would change the model, and is lacking here, is refused.

Each language model keeps its own order, the largest table-limit holds for all tables, and _ in a feature's
name becomes -. Whatever [inputtype] says, lattices are translated through their confusion networks. A
moses.ini records no tokeniser, so raw input is respelled from the words of its tables.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from cslm.disk.files import FilePath, read_utf8
from cslm.errors import InputError
from cslm.options import LoadOptions
from cslm.scorers.loading import open_word_model
from rescoring.nbest.lists import WORD_PENALTY
from rescoring.translation.limits import LONGEST_JUMP, UNLIMITED, Limits
from rescoring.translation.moses.tables import read_moses_table
from rescoring.translation.search.models import SearchModel
from rescoring.translation.system import DISTORTION, PHRASE_PENALTY, POSTERIOR, REORDERING, System
from rescoring.tuning.moses_ini import ini_lines, read_moses_ini
from rescoring.tuning.weights import Weights

TABLE_KIND, REORDERING_KIND = "PhraseDictionaryMemory", "LexicalReordering"
_MODEL_KINDS = ("KENLM", "SRILM", "IRSTLM")

# Kinds of feature of which a system has one, and its name here.
_SINGLE = {
    REORDERING_KIND: REORDERING,
    "Distortion": DISTORTION,
    "WordPenalty": WORD_PENALTY,
    "PhrasePenalty": PHRASE_PENALTY,
    "InputFeature": POSTERIOR,
}
_KINDS = (TABLE_KIND, *_MODEL_KINDS, *_SINGLE, "UnknownWordPenalty")
_USUAL = {"factor": "0", "input-factor": "0", "output-factor": "0", "oov-feature": "0"}
_USUAL |= {"num-input-features": "1", "real-word-count": "0"}
_HARMLESS = ("name", "path", "num-features", "order", "table-limit", "type", "lazyken", "load", "tuneable")
_SECTIONS_READ = ("feature", "weight", "mapping", "stack", "s", "distortion-limit", "dl")
_USUAL_SECTIONS = {"input-factors": "0", "max-phrase-length": "20"}
# These steer Moses's own search or output, and leave the model as it is.
_IDLE_SECTIONS = (
    *("threads", "v", "verbose", "search-algorithm", "beam-threshold", "n-best-list", "n-best-factor"),
    *("cube-pruning-pop-limit", "cube-pruning-diversity", "max-trans-opt-per-coverage", "inputtype"),
)

_Sections = dict[str, list[tuple[str, str]]]  # each line with its place


class _Feature(NamedTuple):
    place: str
    kind: str
    name: str
    arguments: dict[str, str]

    def number(self, key: str, default: int) -> int:
        return _whole_number(self.arguments[key], self.place) if key in self.arguments else default


def read_moses_system(path: FilePath, loading: LoadOptions) -> System:
    """Read a moses.ini and its text tables. `loading` says how to open its language models."""
    text = read_utf8(path).decode()
    sections = _sections(text, path)
    features = _features(sections["feature"])
    tables = [feature for feature in features if feature.kind == TABLE_KIND]
    if not tables:
        raise InputError(f"{path}: has no {TABLE_KIND} under [feature]; name a system folder or a moses.ini")
    paths, limits = _paths(sections["mapping"], tables), _limits(sections, tables)
    files = {
        f.name: _file(f, path) for f in features if f.kind in (TABLE_KIND, REORDERING_KIND, *_MODEL_KINDS)
    }
    reordering = [read_moses_table(files[f.name], 6) for f in features if f.kind == REORDERING_KIND]
    pairs = {f.name: read_moses_table(files[f.name], f.number("num-features", 0)) for f in tables}
    models = {f.name: _as_in_moses(files[f.name], loading) for f in features if f.kind in _MODEL_KINDS}
    system = System(pairs, paths, reordering[0] if reordering else None, models, limits=limits)
    return system.with_weights(_renamed(read_moses_ini(text, path), features))


def _renamed(weights: Weights, features: list[_Feature]) -> Weights:
    """The weights under a system's names for the features. One that the moses.ini lacks weighs 0."""
    names = {feature.name: _SINGLE.get(feature.kind, feature.name) for feature in features}
    lacking = (name for name in (DISTORTION, WORD_PENALTY, PHRASE_PENALTY) if name not in names.values())
    given = weights.dense | {name: (weight,) for name, weight in weights.sparse.items()}
    dense = {names.get(_dense_name(name), name): values for name, values in given.items()}
    return replace(weights, dense=dict.fromkeys(lacking, (0.0,)) | dense, sparse={})


def _dense_name(name: str) -> str:
    """In an n-best list, an underscore would make the feature sparse."""
    return name.replace("_", "-")


def _as_in_moses(path: Path, loading: LoadOptions) -> SearchModel:
    """Moses tuned the weights with all of <unk>'s probability for an unknown word."""
    return SearchModel(replace(open_word_model(path, loading), unknown_log_share=0.0))


def _sections(text: str, path: FilePath) -> _Sections:
    sections: _Sections = defaultdict(list)
    name, lines = "", list(ini_lines(text, path))
    for (place, line), (_, following) in pairwise([*lines, ("", "[")]):
        if line.startswith("["):
            name = line.strip("[] ")
            if following.startswith("[") and name not in (*_SECTIONS_READ, *_IDLE_SECTIONS, *_USUAL_SECTIONS):
                raise InputError(
                    f"{place}: the switch {line[:40]} is not supported; remove it, or decode with Moses"
                )
        elif name in _SECTIONS_READ:
            sections[name].append((place, line))
        elif not name:
            raise InputError(f"{place}: is not in a [section]; name a system folder or a moses.ini")
        elif name not in _IDLE_SECTIONS and _USUAL_SECTIONS.get(name) != line:
            remedy = "remove it, or decode with Moses"
            if name in ("ttable-file", "lmodel-file"):
                remedy = "convert the file with Moses's convert-moses-ini-to-v2.perl"
            raise InputError(f"{place}: [{name}] {line[:40]} is not supported; {remedy}")
    return sections


def _features(lines: list[tuple[str, str]]) -> list[_Feature]:
    features: dict[str, _Feature] = {}
    counts: Counter[str] = Counter()
    for place, line in lines:
        kind, *words = line.split()
        arguments = {key: value for key, _, value in (word.partition("=") for word in words)}
        if kind not in _KINDS:
            raise InputError(f"{place}: the feature {kind} is not supported; there are {', '.join(_KINDS)}")
        for key, value in arguments.items():
            if key not in _HARMLESS and _USUAL.get(key) != value:
                raise InputError(f"{place}: {kind} with {key}={value} is not supported; decode with Moses")
        if kind == REORDERING_KIND:
            parts = set(arguments.get("type", "").split("-")) - {"wbe", "phrase", "allff"}
            if parts != {"msd", "bidirectional", "fe"}:
                raise InputError(
                    f"{place}: {kind} with type={arguments.get('type', '')} is not supported; "
                    "there is only msd-bidirectional-fe"
                )
        name = _dense_name(arguments.get("name", f"{kind}{counts[kind]}"))
        if name in features or (counts[kind] and kind not in (TABLE_KIND, *_MODEL_KINDS)):
            raise InputError(f"{place}: a second {name if name in features else kind} is not supported")
        features[name] = _Feature(place, kind, name, arguments)
        counts[kind] += 1
    return list(features.values())


def _paths(lines: list[tuple[str, str]], tables: list[_Feature]) -> list[list[str]]:
    paths: dict[int, list[str]] = defaultdict(list)
    for place, line in lines or [("", "0 T 0")]:
        *path, step, table = ["0", *line.split()] if len(line.split()) < 3 else line.split()
        if step != "T" or len(path) != 1 or not 0 <= _whole_number(table, place) < len(tables):
            raise InputError(f"{place}: is not the step of a phrase table; write it as '0 T 0'")
        paths[_whole_number(path[0], place)].append(tables[int(table)].name)
    return list(paths.values())


def _limits(sections: _Sections, tables: list[_Feature]) -> Limits:
    def last(lines: list[tuple[str, str]], default: int) -> int:
        return _whole_number(lines[-1][1], lines[-1][0]) if lines else default

    table_limits = [table.number("table-limit", Limits.table_limit) for table in tables]
    return Limits(
        stack=last(sections["stack"] + sections["s"], Limits.stack),
        table_limit=max(table_limits) if all(table_limits) else 0,
        distortion_limit=min(last(sections["distortion-limit"] + sections["dl"], UNLIMITED), LONGEST_JUMP),
    )


def _file(feature: _Feature, ini: FilePath) -> Path:
    """The feature's file: beside the moses.ini or, as for Moses, in the working folder. It may end in .gz."""
    if not (name := feature.arguments.get("path")):
        raise InputError(f"{feature.place}: {feature.kind} has no path=; name its file")
    for folder in (Path(ini).parent, Path()):
        for path in (folder / name, folder / f"{name}.gz"):
            if path.is_file():
                return path
    raise InputError(f"{feature.place}: {name}: no such file; put it there, or correct path=")


def _whole_number(text: str, place: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise InputError(f"{place}: {text[:40]!r} is not a whole number; correct it") from None

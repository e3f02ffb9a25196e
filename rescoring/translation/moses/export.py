"""A system as Moses's files. Their paths are relative, so Moses must run in their folder."""

from collections.abc import Iterator
from pathlib import Path

from cslm.backoff.arpa_writing import write_arpa
from cslm.errors import InputError
from rescoring.nbest.lists import UNKNOWN_WORDS
from rescoring.translation.limits import UNLIMITED
from rescoring.translation.moses.ini import REORDERING_KIND, TABLE_KIND
from rescoring.translation.moses.tables import write_moses_table
from rescoring.translation.system import REORDERING, System
from rescoring.tuning.weights import MOSES_PENALTY

_FACTORS = "input-factor=0 output-factor=0"


def write_moses_system(system: System, folder: Path) -> None:
    """Write a moses.ini, and the tables and language models that it names, into `folder`."""
    _check(system)
    numbers = {name: number for number, name in enumerate(system.tables)}
    sections = {
        "input-factors": ["0"],
        "inputtype": [str(int(system.has_posterior))],
        "mapping": [f"{at} T {numbers[name]}" for at, path in enumerate(system.paths) for name in path],
        "stack": [str(system.limits.stack)],
        "distortion-limit": [str(system.limits.distortion_limit)],
        "feature": [
            "UnknownWordPenalty",
            "WordPenalty",
            "PhrasePenalty",
            "Distortion",
            *["InputFeature num-features=1 num-input-features=1 real-word-count=0"] * system.has_posterior,
            *_written(system, folder),
        ],
        "weight": list(_weights(system)),
    }
    blocks = ("".join(f"{line}\n" for line in (f"[{name}]", *lines)) for name, lines in sections.items())
    (folder / "moses.ini").write_text("\n".join(blocks), "utf-8")


def _check(system: System) -> None:
    models = system.models.values()
    lacks = {
        "tuples": system.has_tuples,
        "jump limit": system.limits.jump_limit != UNLIMITED,
        "word maps": any(model.word_map for model in models),
        "model folders": any(model.origin and model.origin.path.is_dir() for model in models),
    }
    if feature := next(filter(lacks.get, lacks), None):
        raise InputError(f"Moses has no {feature}, and so cannot hold this system; build one without")


def _written(system: System, folder: Path) -> Iterator[str]:
    """Write each feature's file, and give its line."""
    for number, (name, table) in enumerate(system.tables.items()):
        file, limit = f"phrase-table{number or ''}.gz", system.limits.table_limit
        write_moses_table(table, folder / file)
        arguments = f"name={name} num-features={table.width} path={file} table-limit={limit}"
        yield f"{TABLE_KIND} {arguments} {_FACTORS}"
    if system.reordering is not None:
        file, kind = "reordering-table.gz", "wbe-msd-bidirectional-fe-allff"
        write_moses_table(system.reordering, folder / file)
        yield f"{REORDERING_KIND} name={REORDERING} num-features=6 type={kind} path={file} {_FACTORS}"
    for number, (name, model) in enumerate(system.models.items()):
        if model.table:
            write_arpa(model.table, folder / (file := f"lm{number}.arpa"))
        elif model.origin:  # a binary may be huge, and a moses.ini cannot spell every path
            (folder / (file := f"lm{number}.binary")).symlink_to(model.origin.path.resolve())
        yield f"KENLM name={name} factor=0 path={file} order={model.model.mixture.order}"


def _weights(system: System) -> Iterator[str]:
    for name, columns in system.names.items():
        if name == UNKNOWN_WORDS:
            yield f"UnknownWordPenalty0= {-system.weight(name) / MOSES_PENALTY}"
        else:
            yield f"{name}= {' '.join(map(str, system.vector[columns].tolist()))}"

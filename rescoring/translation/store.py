"""The system folder, which has these files.

system.json    Format cslm-system, version 2. It has the tokenisers, the limits, the features' names, how
               the tables combine, notes on the build, and each file's SHA-256. A user's own model is a
               link, with the switches and the share of <unk> that it was tuned with.
weights.json   A weights file. Users may edit it, so its checksum only keeps a new build from replacing it.
tableN.*       A phrase table's two vocabularies, and the arrays of its `PairTable` as .npy files.
reordering.*   The same for the reordering table.
modelN.*       A back-off model's vocabulary (.txt) and its .table, as in a model folder. Version 1 has
               .safetensors in place of .table.
case.*         The same for the model that restores case, in a lower-cased system.
*.tuples       A tuple system's training pairs: every fortieth in dev.tuples, the rest in train.tuples.
"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from cslm.backoff import BackoffTable
from cslm.disk.checksums import MAPPED_SUFFIX
from cslm.disk.files import FilePath
from cslm.disk.links import follow
from cslm.disk.manifest import Manifest
from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from cslm.options import LoadOptions
from cslm.scorers.loading import open_word_model
from cslm.text.sentences import Text
from cslm.text.units import Units
from cslm.text.vocabulary import Vocabulary
from rescoring.translation.limits import Limits
from rescoring.translation.moses.ini import read_moses_system
from rescoring.translation.search.models import SearchModel
from rescoring.translation.system import System
from rescoring.translation.tables import read_table, write_table
from rescoring.translation.tokens import Tokenizer
from rescoring.translation.word_maps import WordMap
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import Weights

_WEIGHTS = "weights.json"
SYSTEM_MANIFEST = Manifest("system", version=2, command="build", editable=(_WEIGHTS,))

_PAIRS_FOR_ONE_HELD_OUT = 40

_Entry = dict[str, Any]


def open_system(path: FilePath, loading: LoadOptions) -> System:
    """Open a system folder or a moses.ini. `loading` says how to open the models that it links to."""
    if Path(path, "moses.ini").is_file() and not Path(path, SYSTEM_MANIFEST.name).exists():
        raise InputError(f"{path}: holds Moses's files; name the moses.ini in it")
    return read_system(Path(path), loading) if Path(path).is_dir() else read_moses_system(path, loading)


def may_replace_system(folder: Path) -> bool:
    """Whether `folder` holds only a system. One whose weights a user has edited is refused."""
    is_system = SYSTEM_MANIFEST.lists_all_of(folder)
    if is_system:
        SYSTEM_MANIFEST.check_unedited(folder, "move that file out of the folder")
    return is_system


def write_system(system: System, folder: Path, notes: dict[str, Any]) -> None:
    """Write the system into an empty folder. `notes` go into its manifest, only for people to read."""
    for number, table in enumerate(system.tables.values()):
        write_table(table, folder, f"table{number}")
    if system.reordering is not None:
        write_table(system.reordering, folder, "reordering")
    Weights(system.with_vector(system.vector).weights).save(folder / _WEIGHTS)
    models = enumerate(system.models.items())
    contents = {
        "source": asdict(system.source),
        "target": asdict(system.target),
        "limits": asdict(system.limits),
        "tables": list(system.tables),
        "paths": system.paths,
        "reordering": system.reordering is not None,
        "models": {name: _stored(model, folder, f"model{number}") for number, (name, model) in models},
        "case_model": system.case_model and _stored_table(system.case_model, folder, "case"),
        "notes": notes,
    }
    SYSTEM_MANIFEST.write(folder, contents)


def write_tuple_texts(text: Text, folder: Path) -> None:
    """Write the texts for a neural model over tuples. Only training pairs are aligned, so some become dev."""
    lines = list(text)
    write_lines(folder / "dev.tuples", lines[::_PAIRS_FOR_ONE_HELD_OUT])
    del lines[::_PAIRS_FOR_ONE_HELD_OUT]
    write_lines(folder / "train.tuples", lines)


def read_system(folder: Path, loading: LoadOptions) -> System:
    """The system that is saved in `folder`, with its weights. `loading` says how its models are opened."""
    with SYSTEM_MANIFEST.opened(folder) as manifest:
        system = System(
            {name: read_table(folder, f"table{number}") for number, name in enumerate(manifest["tables"])},
            manifest["paths"],
            read_table(folder, "reordering") if manifest["reordering"] else None,
            {name: _model(entry, folder, loading) for name, entry in manifest["models"].items()},
            limits=Limits(**manifest["limits"]),
            source=Tokenizer(**manifest["source"]),
            target=Tokenizer(**manifest["target"]),
            case_model=manifest.get("case_model") and _table(manifest["case_model"], folder),
        )
        if not (system.paths and all(path and set(path) <= set(system.tables) for path in system.paths)):
            raise ValueError("the paths name other tables")
    return system.with_weights(read_weights(folder / _WEIGHTS))


def read_tokenizers(folder: Path) -> dict[str, Tokenizer]:
    """The tokenisers of a system folder's `source` and `target`, without loading its tables."""
    with SYSTEM_MANIFEST.opened(folder) as manifest:
        return {side: Tokenizer(**manifest[side]) for side in ("source", "target")}


def _stored(model: SearchModel, folder: Path, stem: str) -> _Entry:
    if model.origin:
        return {
            "link": model.origin.link_from(folder),
            "word_map": asdict(model.word_map),
            "units": model.model.units.switches_on,
            "unknown_log_share": model.model.unknown_log_share,
        }
    assert model.table
    return _stored_table(model.table, folder, stem)


def _stored_table(table: BackoffTable, folder: Path, stem: str) -> _Entry:
    table.vocabulary.write(folder / f"{stem}.txt")
    table.save(folder / (stem + MAPPED_SUFFIX))
    return {"vocabulary": f"{stem}.txt", "file": stem + MAPPED_SUFFIX}


def _model(entry: _Entry, folder: Path, loading: LoadOptions) -> SearchModel:
    if "link" in entry:
        path = follow(entry["link"], folder / SYSTEM_MANIFEST.name)
        model = open_word_model(path, loading)
        # The weights were tuned with these. Without them, a file's <unk> was taken whole.
        share = entry.get("unknown_log_share", model.unknown_log_share if path.is_dir() else 0.0)
        model = replace(model, units=model.units | Units.of(entry.get("units", ())), unknown_log_share=share)
        return SearchModel(model, WordMap(**entry["word_map"]))
    return SearchModel.of(_table(entry, folder))


def _table(entry: _Entry, folder: Path) -> BackoffTable:
    return BackoffTable.open(folder / entry["file"], Vocabulary.read(folder / entry["vocabulary"]))

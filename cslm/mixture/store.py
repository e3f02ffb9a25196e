"""The model folder: a JSON manifest, vocabularies and safetensors.

A vocabulary has one word a line, in UTF-8 with LF: <unk>, <s>, </s>, and then the words. A word's id is its
line, from 0. `cslm.neural.weights` specifies a network's file, and `cslm.backoff.table_file` a table's.

The manifest, model.json, has these keys:

    format, version    "cslm-model" and 2. Version 1 differs in the files of its tables.
    members            For each one: `name`, `weight`, `kind`, and the keys of its kind.
    right_to_left      If present, the members of a second mixture, which reads backwards.
    unknown_log_share  Is added to the score of each unknown word; see `cslm.mixture.unknown_words`.
    units              For each spelling switch, whether the model's text was prepared with it.
    sha256             The checksum of each vocabulary, each network and each table's header.
    notes              How the model was made, for people to read.

These are the kinds of member:

    table    Has `vocabulary` and `file`.
    network  Has those and `shape`. One that reads a source has `source_vocabulary`. One with a short-list
             has `covered_by`, the name of the back-off member that scores all other words.
    link     Has `sha256` and `paths`: the file's absolute path, and its path from the folder. Loading takes
             the first whose checksum matches.
"""

import math
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from cslm.backoff import BackoffTable
from cslm.backoff.linked import LinkedBackoff
from cslm.disk.checksums import MAPPED_SUFFIX
from cslm.disk.links import follow
from cslm.disk.manifest import MODEL_MANIFEST
from cslm.interfaces import WordModel
from cslm.mixture.interpolation import Mixture
from cslm.mixture.model import LanguageModel
from cslm.mixture.shortlist import ShortListed
from cslm.neural.inference import NetworkModel
from cslm.neural.weights import NetworkWeights, Shape
from cslm.runtime.compute import Compute
from cslm.text.units import SWITCHES, Units
from cslm.text.vocabulary import Vocabulary

_Entry = dict[str, Any]  # an object of the manifest


def write_model(
    model: LanguageModel, folder: Path, notes: dict[str, Any], bits: int | None = None, copy: bool = False
) -> None:
    """Write `model` into the empty `folder`. `notes` go into its manifest, for people to read.

    With `bits`, the values of its back-off tables are quantised. With `copy`, a linked table is stored too.
    """
    members = model.mixture.members
    vocabularies: list[Vocabulary] = []

    def vocabulary_file(vocabulary: Vocabulary) -> str:
        if vocabulary not in vocabularies:
            vocabularies.append(vocabulary)
        number = vocabularies.index(vocabulary)
        vocabulary.write(folder / (name := f"vocabulary{number + 1 if number else ''}.txt"))
        return name

    def stored(name: str, vocabulary: Vocabulary, arrays: dict[str, np.ndarray]) -> _Entry:
        (folder / f"{name}.safetensors").write_bytes(safetensors.numpy.save(arrays))
        return {"vocabulary": vocabulary_file(vocabulary), "file": f"{name}.safetensors"}

    def described(name: str, member: WordModel) -> _Entry:
        match member:
            case BackoffTable():
                member.save(folder / (file := name + MAPPED_SUFFIX), bits)
                return {"kind": "table", "vocabulary": vocabulary_file(member.vocabulary), "file": file}
            case LinkedBackoff(model=BackoffTable() as table) if copy:
                return described(name, table)
            case LinkedBackoff(origin=origin):
                return {"kind": "link", **origin.link_from(folder)}
            case NetworkModel():
                files = stored(name, member.vocabulary, dict(member.weights.arrays))
                if member.source_words:
                    files["source_vocabulary"] = vocabulary_file(member.source_words)
                return {"kind": "network", **files, "shape": asdict(member.shape)}
            case ShortListed(network_model=network_model, backoff=backoff):
                name_of_backoff = next(other for other in members if members[other] is backoff)
                return {**described(name, network_model), "covered_by": name_of_backoff}
        raise TypeError(f"cannot store a {type(member).__name__}")

    def entries(mixture: Mixture) -> list[_Entry]:
        weighted = zip(mixture.members.items(), mixture.weights, strict=True)
        return [
            {"name": name, "weight": weight, **described(name, member)} for (name, member), weight in weighted
        ]

    contents: _Entry = {"members": entries(model.mixture)}
    if model.backward:
        contents["right_to_left"] = entries(model.backward)
    units = {name: name in model.units.switches_on for name in SWITCHES}
    contents |= {"unknown_log_share": model.unknown_log_share, "units": units, "notes": notes}
    MODEL_MANIFEST.write(folder, contents)


def read_model(folder: Path, compute: Compute) -> LanguageModel:
    """The model that `write_model` left in `folder`, with its networks on the device of `compute`."""
    vocabulary = cache(lambda name: Vocabulary.read(folder / name))

    def member(entry: _Entry, earlier: dict[str, WordModel]) -> WordModel:
        if entry["kind"] == "link":
            return LinkedBackoff(follow(entry, folder / MODEL_MANIFEST.name), compute.threads)
        path, words = folder / entry["file"], vocabulary(entry["vocabulary"])
        if entry["kind"] == "table":
            return BackoffTable.open(path, words)
        if entry["kind"] != "network":
            raise ValueError("no such kind of member")
        source_words = vocabulary(entry["source_vocabulary"]) if "source_vocabulary" in entry else None
        model = NetworkModel(_network(path, entry["shape"]), words, compute, source_words)
        return ShortListed(model, earlier[entry["covered_by"]]) if "covered_by" in entry else model

    def mixture(entries: list[_Entry]) -> Mixture:
        weights = [float(entry["weight"]) for entry in entries]
        if not (math.isclose(sum(weights), 1, abs_tol=1e-6) and min(weights) >= 0 and -math.inf < share <= 0):
            raise MODEL_MANIFEST.damaged(folder, "the weights in model.json are not a distribution")
        members: dict[str, WordModel] = {}
        for entry in entries:
            members[entry["name"]] = member(entry, members)
        if len(members) < len(entries):
            raise ValueError("two members have one name")
        return Mixture(members, weights)

    with MODEL_MANIFEST.opened(folder) as manifest:
        share = float(manifest["unknown_log_share"])
        source_files = {entry.get("source_vocabulary") for entry in manifest["members"]} - {None}
        source_words = [word for name in sorted(source_files) for word in vocabulary(name).words]
        return LanguageModel(
            mixture(manifest["members"]),
            share,
            backward=mixture(manifest["right_to_left"]) if "right_to_left" in manifest else None,
            source_words=Vocabulary(source_words) if source_files else None,
            units=Units.of([name for name, is_on in manifest.get("units", {}).items() if is_on]),
        )


def _network(path: Path, fields: _Entry) -> NetworkWeights:
    shape = Shape(**{**fields, "cuts": tuple(fields["cuts"])})
    weights = NetworkWeights(shape, safetensors.numpy.load_file(path))
    if not weights.is_sound():
        raise ValueError("the arrays are not a network of that shape")
    return weights

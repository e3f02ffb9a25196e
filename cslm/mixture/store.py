"""The model folder: a JSON manifest, vocabularies and safetensors. docs/models.md gives the format."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.numpy
import torch

from cslm.backoff import BackoffTable
from cslm.backoff.linked import LinkedBackoff
from cslm.disk.links import follow
from cslm.disk.manifest import MODEL_MANIFEST
from cslm.errors import InputError
from cslm.interfaces import WordModel
from cslm.mixture.interpolation import Mixture
from cslm.mixture.model import LanguageModel
from cslm.mixture.shortlist import ShortListed
from cslm.neural.activations import ACTIVATIONS
from cslm.neural.inference import NetworkModel
from cslm.neural.network import Network, Shape
from cslm.runtime.compute import Compute
from cslm.text.units import Units
from cslm.text.vocabulary import Vocabulary

Entry = dict[str, Any]


def write_model(model: LanguageModel, folder: Path, notes: Entry) -> None:
    """Fill an empty folder. `notes` are for people to read."""
    members = model.mixture.members
    vocabularies: list[Vocabulary] = []

    def listed(vocabulary: Vocabulary) -> str:
        if vocabulary not in vocabularies:
            vocabularies.append(vocabulary)
        number = vocabularies.index(vocabulary)
        vocabulary.write(folder / (name := f"vocabulary{number + 1 if number else ''}.txt"))
        return name

    def stored(name: str, vocabulary: Vocabulary, arrays: Entry) -> Entry:
        (folder / f"{name}.safetensors").write_bytes(safetensors.numpy.save(arrays))
        return {"vocabulary": listed(vocabulary), "file": f"{name}.safetensors"}

    def described(name: str, member: WordModel) -> Entry:
        match member:
            case BackoffTable():
                return {"kind": "table", **stored(name, member.vocabulary, member.to_arrays())}
            case LinkedBackoff(origin=origin):
                return {"kind": "link", **origin.link_from(folder)}
            case NetworkModel(network=network):
                arrays = {key: values.cpu().numpy() for key, values in network.state_dict().items()}
                files = stored(name, member.vocabulary, arrays)
                if member.source_words:
                    files["source_vocabulary"] = listed(member.source_words)
                return {"kind": "network", **files, "shape": asdict(network.shape)}
            case ShortListed(inner=inner, backoff=backoff):
                cover = next(other for other in members if members[other] is backoff)
                return {**described(name, inner), "covered_by": cover}
        raise TypeError(f"cannot store a {type(member).__name__}")

    def entries(mixture: Mixture) -> list[Entry]:
        weighted = zip(mixture.members.items(), mixture.weights, strict=True)
        return [
            {"name": name, "weight": weight, **described(name, member)} for (name, member), weight in weighted
        ]

    contents: Entry = {"members": entries(model.mixture)}
    if model.backward:
        contents["right_to_left"] = entries(model.backward)
    units = dict.fromkeys(model.units.switches_on, True)
    contents |= {"unknown_log_share": model.unknown_log_share, "units": units, "notes": notes}
    MODEL_MANIFEST.write(folder, contents)


def read_model(folder: Path, compute: Compute) -> LanguageModel:
    with MODEL_MANIFEST.opened(folder) as manifest:
        share = float(manifest["unknown_log_share"])

        def mixture(entries: list[Entry]) -> Mixture:
            weights = [float(entry["weight"]) for entry in entries]
            if not (
                math.isclose(sum(weights), 1, abs_tol=1e-6) and min(weights) >= 0 and -math.inf < share <= 0
            ):
                raise MODEL_MANIFEST.damaged(folder, "the weights in model.json are not a distribution")
            return Mixture(_members(folder, entries, compute), weights)

        source_names = {entry.get("source_vocabulary") for entry in manifest["members"]} - {None}
        source_words = [
            word for name in sorted(source_names) for word in Vocabulary.read(folder / name).words
        ]
        return LanguageModel(
            mixture(manifest["members"]),
            share,
            backward=mixture(manifest["right_to_left"]) if "right_to_left" in manifest else None,
            source_words=Vocabulary(source_words) if source_names else None,
            units=Units.of([name for name, is_on in manifest.get("units", {}).items() if is_on]),
        )


def _members(folder: Path, entries: list[Entry], compute: Compute) -> dict[str, WordModel]:
    names = {entry[key] for entry in entries for key in ("vocabulary", "source_vocabulary") if key in entry}
    vocabularies = {name: Vocabulary.read(folder / name) for name in names}
    members: dict[str, WordModel] = {}
    for entry in entries:
        member: WordModel
        if entry["kind"] == "link":
            member = LinkedBackoff(follow(entry, folder / MODEL_MANIFEST.name))
        else:
            vocabulary = vocabularies[entry["vocabulary"]]
            arrays = safetensors.numpy.load_file(folder / entry["file"])
            if entry["kind"] == "table":
                member = _table(folder / entry["file"], vocabulary, arrays)
            elif entry["kind"] == "network":
                source_words = vocabularies.get(entry.get("source_vocabulary"))
                member = NetworkModel(_network(entry["shape"], arrays), vocabulary, compute, source_words)
                if "covered_by" in entry:
                    member = ShortListed(member, members[entry["covered_by"]])
            else:
                raise ValueError("no such kind of member")
        members[entry["name"]] = member
    if len(members) < len(entries):
        raise ValueError("two members have one name")
    return members


def _table(path: Path, vocabulary: Vocabulary, arrays: Entry) -> BackoffTable:
    try:
        return BackoffTable.from_arrays(vocabulary, arrays)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _network(fields: Entry, arrays: Entry) -> Network:
    shape = Shape(**{**fields, "cuts": tuple(fields["cuts"])})
    if shape.activation not in ACTIVATIONS or list(shape.cuts) != sorted(
        set(shape.cuts) & set(range(1, shape.outputs))
    ):
        raise ValueError("not the shape of a network")
    try:
        network = Network(shape)
        network.load_state_dict({key: torch.from_numpy(array) for key, array in arrays.items()}, assign=True)
    except RuntimeError as error:
        raise ValueError("the arrays have another shape") from error
    return network

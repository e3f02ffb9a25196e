"""The model folder: a JSON manifest, vocabularies and safetensors. docs/models.md gives the format."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.numpy
import torch

from cslm.backoff import BackoffTable
from cslm.compute import Compute
from cslm.errors import InputError
from cslm.interfaces import WordModel
from cslm.linked import LinkedBackoff
from cslm.links import follow, link_to
from cslm.manifest import MODEL_MANIFEST
from cslm.mixture import Mixture
from cslm.model import LanguageModel
from cslm.neural.inference import NetworkModel
from cslm.neural.network import ACTIVATIONS, Network, Shape
from cslm.shortlist import ShortListed
from cslm.vocabulary import Vocabulary

Entry = dict[str, Any]


def write_model(model: LanguageModel, folder: Path, notes: Entry) -> None:
    """Fill an empty folder. `notes` are for people to read."""
    members = model.mixture.members
    vocabularies: list[Vocabulary] = []

    def stored(name: str, vocabulary: Vocabulary, arrays: Entry) -> Entry:
        if vocabulary not in vocabularies:
            vocabularies.append(vocabulary)
        number = vocabularies.index(vocabulary)
        entry = {"vocabulary": f"vocabulary{number + 1 if number else ''}.txt", "file": f"{name}.safetensors"}
        vocabulary.write(folder / entry["vocabulary"])
        (folder / entry["file"]).write_bytes(safetensors.numpy.save(arrays))
        return entry

    def described(name: str, member: WordModel) -> Entry:
        match member:
            case BackoffTable():
                return {"kind": "table", **stored(name, member.vocabulary, member.to_arrays())}
            case LinkedBackoff(path=path, sha256=sha256):
                return {"kind": "link", **link_to(path, folder, sha256)}
            case NetworkModel(network=network):
                arrays = {key: values.cpu().numpy() for key, values in network.state_dict().items()}
                files = stored(name, member.vocabulary, arrays)
                return {"kind": "network", **files, "shape": asdict(network.shape)}
            case ShortListed(inner=inner, backoff=backoff):
                cover = next(other for other in members if members[other] is backoff)
                return {**described(name, inner), "covered_by": cover}
        raise TypeError(f"cannot store a {type(member).__name__}")

    entries = [
        {"name": name, "weight": weight, **described(name, member)}
        for (name, member), weight in zip(members.items(), model.mixture.weights, strict=True)
    ]
    contents = {"members": entries, "unknown_log_share": model.unknown_log_share, "notes": notes}
    MODEL_MANIFEST.write(folder, contents)


def read_model(folder: Path, compute: Compute) -> LanguageModel:
    with MODEL_MANIFEST.opened(folder) as manifest:
        weights = [float(entry["weight"]) for entry in manifest["members"]]
        share = float(manifest["unknown_log_share"])
        if not (math.isclose(sum(weights), 1, abs_tol=1e-6) and min(weights) >= 0 and -math.inf < share <= 0):
            raise MODEL_MANIFEST.damaged(folder, "the weights in model.json are not a distribution")
        return LanguageModel(Mixture(_members(folder, manifest["members"], compute), weights), share)


def _members(folder: Path, entries: list[Entry], compute: Compute) -> dict[str, WordModel]:
    vocabularies = {
        name: Vocabulary.read(folder / name)
        for name in {entry["vocabulary"] for entry in entries if "vocabulary" in entry}
    }
    members: dict[str, WordModel] = {}
    for entry in entries:
        member: WordModel
        if entry["kind"] == "link":
            member = LinkedBackoff(follow(entry, folder / MODEL_MANIFEST.name), entry["sha256"])
        else:
            vocabulary = vocabularies[entry["vocabulary"]]
            arrays = safetensors.numpy.load_file(folder / entry["file"])
            if entry["kind"] == "table":
                member = _table(folder / entry["file"], vocabulary, arrays)
            elif entry["kind"] == "network":
                member = NetworkModel(_network(entry["shape"], arrays), vocabulary, compute)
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

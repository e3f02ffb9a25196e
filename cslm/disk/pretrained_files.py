"""How `model=` names a Hugging Face model: `hf:NAME`, `hf:NAME@REVISION`, or a folder."""

import json
from pathlib import Path
from typing import Any

from cslm.disk.files import FilePath
from cslm.disk.manifest import CURVES_FILE, MODEL_MANIFEST, Manifest
from cslm.errors import InputError

HUB_PREFIX = "hf:"
CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
TUNING_MANIFEST = Manifest("fine-tuning", version=1, command="train", unchecked=(CURVES_FILE,))

# transformers reads the first of these that the folder has. An index stands for its shards.
SAFE_WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
PICKLED_WEIGHTS = ("pytorch_model.bin", "pytorch_model.bin.index.json")
_SETTINGS_AND_TOKENISER = (
    *(CONFIG, ADAPTER_CONFIG, "adapter_model.*", "chat_template.jinja", TUNING_MANIFEST.name),
    *("tokenizer*", "special_tokens_map.json", "added_tokens.json", "tekken.json"),
    *("vocab.*", "merges.txt", "bpe.codes", "emoji.json", "*.model", "*.tiktoken", "*.spm"),
)


def is_hub_name(path: FilePath) -> bool:
    """Whether it starts with `hf:`, and no file has that name."""
    return str(path).startswith(HUB_PREFIX) and not Path(path).exists()


def hub_hint(missing: FilePath) -> str:
    """The end of the message about a missing file, if it may be a hub's name that lacks its `hf:`."""
    path = Path(missing)
    # Such a name may have a dot, as Qwen/Qwen2.5-0.5B has, but then its owner is no folder here.
    may_be_name = not path.suffix or (len(path.parts) == 2 and not path.parent.exists())
    return ", and write a hub's model as hf:NAME" if may_be_name else ""


def is_pretrained(path: FilePath) -> bool:
    """Whether it names a Hugging Face model, on the hub or in a folder."""
    if is_hub_name(path):
        return True
    has_config = Path(path, CONFIG).is_file() or Path(path, ADAPTER_CONFIG).is_file()
    return has_config and not Path(path, MODEL_MANIFEST.name).exists()


def split_hub_name(path: FilePath) -> tuple[str, str]:
    """The repository, and the branch, tag or commit."""
    repository, _, revision = str(path).removeprefix(HUB_PREFIX).partition("@")
    return repository, revision or "main"


def adapter_settings(file: Path) -> dict[str, Any]:
    """What an adapter_config.json says."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(f"{file}: does not hold an adapter's settings; copy or save it again") from None


def local_base(folder: Path) -> Path | None:
    """The folder of an adapter's base model. None if this is no adapter, or its base is not on this disk.

    A relative name starts from where the adapter was trained: here, as peft has it, or a folder above it.
    """
    if not (folder / ADAPTER_CONFIG).is_file():
        return None
    name = adapter_settings(folder / ADAPTER_CONFIG).get("base_model_name_or_path")
    places = (start / name for start in (Path(), *folder.resolve().parents)) if isinstance(name, str) else ()
    return next((place for place in places if name and (place / CONFIG).is_file()), None)


def scoring_files(folder: FilePath) -> list[Path]:
    """The files of a Hugging Face folder that decide its scores, sorted: weights, config and tokeniser.

    Those of an adapter's local base follow. A README, a trainer's state and its checkpoints do not count.
    """
    base = local_base(Path(folder))
    return _own_files(Path(folder)) + (_own_files(base) if base else [])


def _own_files(folder: Path) -> list[Path]:
    found = [path for pattern in _SETTINGS_AND_TOKENISER for path in folder.glob(pattern)]
    return sorted(filter(Path.is_file, {*found, *_weight_files(folder)}))


def _weight_files(folder: Path) -> list[Path]:
    for name in SAFE_WEIGHTS + PICKLED_WEIGHTS:
        if (path := folder / name).is_file():
            return [path, *(_shards(path) if path.suffix == ".json" else [])]
    return []


def _shards(index: Path) -> list[Path]:
    try:
        return [index.parent / name for name in json.loads(index.read_bytes())["weight_map"].values()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{index}: does not list the model's shards; copy or save the model again") from None

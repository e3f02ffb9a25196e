"""How `model=` names a Hugging Face model: `hf:NAME`, `hf:NAME@REVISION`, or a folder."""

import json
from pathlib import Path

from cslm.disk.files import FilePath
from cslm.disk.manifest import MODEL_MANIFEST
from cslm.errors import InputError

HUB_PREFIX = "hf:"

# transformers reads the first of these that the folder has. An index stands for its shards.
_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_SETTINGS_AND_TOKENISER = (
    *("config.json", "adapter_config.json", "adapter_model.*", "chat_template.jinja"),
    *("tokenizer*", "special_tokens_map.json", "added_tokens.json", "tekken.json"),
    *("vocab.*", "merges.txt", "bpe.codes", "emoji.json", "*.model", "*.tiktoken"),
)


def is_hub_name(path: FilePath) -> bool:
    """Whether it starts with `hf:`, and no file has that name."""
    return str(path).startswith(HUB_PREFIX) and not Path(path).exists()


def is_pretrained(path: FilePath) -> bool:
    """Whether it names a Hugging Face model, on the hub or in a folder."""
    return is_hub_name(path) or (
        Path(path, "config.json").is_file() and not Path(path, MODEL_MANIFEST.name).exists()
    )


def split_hub_name(path: FilePath) -> tuple[str, str]:
    """The repository, and the branch, tag or commit."""
    repository, _, revision = str(path).removeprefix(HUB_PREFIX).partition("@")
    return repository, revision or "main"


def scoring_files(folder: FilePath) -> list[Path]:
    """The files of a Hugging Face folder that decide its scores, sorted: weights, config and tokeniser.

    A README, a trainer's state and its checkpoints are not among them.
    """
    found = [path for pattern in _SETTINGS_AND_TOKENISER for path in Path(folder).glob(pattern)]
    return sorted(filter(Path.is_file, {*found, *_weight_files(Path(folder))}))


def _weight_files(folder: Path) -> list[Path]:
    for name in _WEIGHTS:
        if (path := folder / name).is_file():
            return [path, *(_shards(path) if path.suffix == ".json" else [])]
    return []


def _shards(index: Path) -> list[Path]:
    try:
        return [index.parent / name for name in json.loads(index.read_bytes())["weight_map"].values()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{index}: does not list the model's shards; copy or save the model again") from None

"""How `model=` names one: `hf:NAME`, `hf:NAME@REVISION`, or a folder."""

from pathlib import Path

from cslm.disk.files import FilePath
from cslm.disk.manifest import MODEL_MANIFEST

HUB_PREFIX = "hf:"


def is_hub_name(path: FilePath) -> bool:
    return str(path).startswith(HUB_PREFIX) and not Path(path).exists()


def is_causal(path: FilePath) -> bool:
    return is_hub_name(path) or (
        Path(path, "config.json").is_file() and not Path(path, MODEL_MANIFEST.name).exists()
    )

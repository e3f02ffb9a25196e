"""Whether a run may replace the folder that an earlier one left."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cslm.disk.manifest import MODEL_MANIFEST
from cslm.errors import InputError
from rescoring.reranking.run_folder import OWN_MODELS, RUN_MANIFEST


def may_replace(folder: Path, trained_from: Mapping[str, Any] | None, overwrite: bool) -> bool:
    """Whether `folder` holds only a run. Without `overwrite`, it is refused if work would be lost with it.

    `trained_from` has the checksums and options that decide the new run's own models.
    """
    is_run = _holds_only_a_run(folder)
    if is_run and not overwrite:
        RUN_MANIFEST.check_unedited(folder, "give overwrite=true to lose that")
        _check_models_are_remade(folder, trained_from)
    return is_run


def _holds_only_a_run(folder: Path) -> bool:
    """Whether replacing the folder would lose nothing but what a run wrote."""
    if not RUN_MANIFEST.lists_all_of(folder):
        return False
    own = RUN_MANIFEST.parsed(folder).get("own_models", ())  # a user may have put others there since
    models = filter(Path.exists, (folder / name for name in OWN_MODELS))
    return all(path.name in own and MODEL_MANIFEST.lists_all_of(path) for path in models)


def _check_models_are_remade(folder: Path, trained_from: Mapping[str, Any] | None) -> None:
    """Refuse to delete the earlier run's models in `folder`, unless this run trains the same ones."""
    models = [name for name in OWN_MODELS if (folder / name).exists()]
    if not models:
        return
    earlier = RUN_MANIFEST.parsed(folder).get("trained_from")
    if not trained_from:
        difference = "trains none"
    elif not isinstance(earlier, dict):
        difference = "may train another"
    elif pipes := [key for key, value in trained_from.items() if value is None]:
        difference = f"reads {pipes[0]}= from a pipe, which cannot be compared"
    elif keys := [key for key, value in trained_from.items() if earlier.get(key) != value]:
        difference = f"has another {keys[0]}="
    else:
        return
    raise InputError(
        f"{folder / models[0]}: was trained by an earlier run, and this one {difference}; "
        "name another out=, or give overwrite=true to delete it"
    )

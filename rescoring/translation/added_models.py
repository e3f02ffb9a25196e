"""Models that join a finished system's search, under the names that rescoring would give them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from cslm.errors import InputError
from rescoring.features import language_models
from rescoring.translation.search.models import SearchModel
from rescoring.translation.store import Load
from rescoring.translation.system import TUPLES, System


def with_models(system: System, paths: Sequence[Path], load: Load) -> System:
    """Until other weights are given, they share that of the system's own model, which is left with none."""
    models, weights = dict(system.models), dict(system.weights)
    heirs: dict[str, list[str]] = {}
    for path in paths:
        model = load(path)
        stem = language_models.stem_of(model)
        rival = TUPLES if stem == language_models.TUPLES else next(iter(system.models), "")
        if rival == TUPLES and not system.has_tuples:
            raise InputError(f"{path}: reads tuples, and the system has none; give a tuple system")
        number = next(number for number in count() if f"{stem}{number}" not in models)
        name, unknown = f"{stem}{number}", f"{language_models.UNKNOWN_STEMS[stem]}{number}"
        models[name], weights[unknown] = SearchModel(model, path=path, unknown_feature=unknown), (0.0,)
        heirs.setdefault(rival, []).append(name)
    for rival in heirs.keys() & system.models.keys():
        weights |= dict.fromkeys(heirs[rival], (system.weight(rival) / len(heirs[rival]),)) | {rival: (0.0,)}
    return replace(system, models=models, weights=weights)

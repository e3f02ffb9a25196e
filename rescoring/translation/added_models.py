"""Models that join a finished system's search, under the names that rescoring would give them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from cslm.errors import InputError
from cslm.text.units import Units
from rescoring.features import language_models
from rescoring.translation.search.models import SearchModel
from rescoring.translation.store import Load
from rescoring.translation.system import TUPLE_MODEL, System


def with_models(system: System, paths: Sequence[Path], units: Units, load: Load) -> System:
    """Until other weights are given, they share that of the system's own model, which is left with none."""
    models, weights, taken = dict(system.models), dict(system.weights), set(system.names)
    heirs: dict[str, list[str]] = {}
    for path in paths:
        model = load(path)
        stem = language_models.stem_of(model)
        rival = TUPLE_MODEL if stem == language_models.TUPLE_STEM else next(iter(system.models), "")
        if rival == TUPLE_MODEL and not system.has_tuples:
            raise InputError(f"{path}: reads tuples, and the system has none; give a tuple system")
        name, unknown = (_unused(each, taken) for each in (stem, language_models.UNKNOWN_STEMS[stem]))
        if model.backward:  # rescoring gives the next name to its right-to-left score
            _unused(stem, taken)
        added, targets = (
            SearchModel(model, unknown_feature=unknown),
            next(iter(system.tables.values())).targets,
        )
        models[name] = added if rival == TUPLE_MODEL else added.matched(targets, units)
        weights[unknown] = (0.0,)
        heirs.setdefault(rival, []).append(name)
    for rival in heirs.keys() & system.models.keys():
        weights |= dict.fromkeys(heirs[rival], (system.weight(rival) / len(heirs[rival]),)) | {rival: (0.0,)}
    return replace(system, models=models, weights=weights)


def _unused(stem: str, taken: set[str]) -> str:
    taken.add(name := next(name for number in count() if (name := f"{stem}{number}") not in taken))
    return name

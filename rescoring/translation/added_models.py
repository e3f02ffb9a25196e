"""Models that join a finished system's search, under the names that rescoring would give them."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from cslm.errors import InputError
from cslm.mixture.model import LanguageModel
from cslm.text.units import Units
from rescoring.features import language_models
from rescoring.translation.search.models import SearchModel
from rescoring.translation.system import TUPLE_MODEL, System


def with_models(system: System, added: Iterable[LanguageModel], units: Units) -> System:
    """The system with these models as further features, which read the target words in these `units`.

    Until other weights are given, they share the weight of the system's own model, which is left with none.
    """
    models, weights, taken = dict(system.models), dict(system.weights), set(system.names)
    targets = next(iter(system.tables.values())).targets
    replacements: dict[str, list[str]] = {}  # for each of the system's own models
    for model in added:
        stem = language_models.stem_of(model)
        own = TUPLE_MODEL if stem == language_models.TUPLE_STEM else next(iter(system.models), "")
        name, unknown = (_unused(each, taken) for each in (stem, language_models.UNKNOWN_STEMS[stem]))
        if model.backward:  # rescoring gives the next name to its right-to-left score
            _unused(stem, taken)
        feature = SearchModel(model, unknown_feature=unknown)
        if own == TUPLE_MODEL and not system.has_tuples:
            raise InputError(f"{feature.name}: reads tuples, and the system has none; give a tuple system")
        models[name] = feature if own == TUPLE_MODEL else feature.matched(targets, units)
        weights[unknown] = (0.0,)
        replacements.setdefault(own, []).append(name)
    for own, names in replacements.items():
        if own in system.models:
            weights |= dict.fromkeys(names, (system.weight(own) / len(names),)) | {own: (0.0,)}
    return replace(system, models=models, weights=weights)


def _unused(stem: str, taken: set[str]) -> str:
    taken.add(name := next(name for number in count() if (name := f"{stem}{number}") not in taken))
    return name

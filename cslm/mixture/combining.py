"""Interpolating finished models, whatever their orders and vocabularies, into one flat mixture."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cslm.backoff.linked import LinkedBackoff
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.mixture.interpolation import Mixture, em_weights
from cslm.mixture.model import LanguageModel
from cslm.mixture.unknown_words import unknown_log_share
from cslm.text.matching import KnownWords, Matching
from cslm.text.sentences import Text
from cslm.text.strays import RARELY, vocabulary_sample
from cslm.text.units import Units
from cslm.text.vocabulary import Vocabulary


class Component(NamedTuple):
    """One of the models that are mixed."""

    path: FilePath
    model: LanguageModel


class Combination:
    """Models that can be mixed word by word. Making this object refuses those that cannot.

    Args:
        components: The models, by name. In the mixture, a member of one is called NAME.MEMBER.
        units: Switches for the mixture, beside those that the models have recorded.
    """

    def __init__(self, components: Mapping[str, Component], units: Units) -> None:
        self._models = {name: model for name, (_, model) in components.items()}
        self._units = _shared_units(list(components.values()), units)
        if not self._units.allow_unknown:
            _check_cases(list(components.values()))
        targets, sources = zip(*(model.known_words for model in self._models.values()), strict=True)
        self._known = KnownWords(_joined(targets), _joined(sources))

    def matched(self, dev: Text) -> Text:
        """`dev` in the models' own words."""
        if self._known.source and not dev.sources:
            raise InputError(
                "a source-aware model needs dev.source=; give the lines that dev.text translates"
            )
        return Matching.of_keys(self._units).read(dev, self._known, "dev.text")

    def mixed(self, weights: Mapping[str, float] | Text) -> LanguageModel:
        """The mixture with these `weights`, by name; or, given a `matched` text, with the best for that."""
        forward = {name: model.mixture for name, model in self._models.items()}
        backward = {name: model.backward for name, model in self._models.items() if model.backward}
        backward_weights = weights.right_to_left() if isinstance(weights, Text) else weights
        mixture = _flattened(forward, weights)
        links = [member for member in mixture.members.values() if isinstance(member, LinkedBackoff)]
        shares = [unknown_log_share(link, len(mixture.vocabulary)) for link in links]
        return LanguageModel(
            mixture,
            min(shares + [model.unknown_log_share for model in self._models.values()]),
            backward=_flattened(backward, backward_weights) if backward else None,
            source_words=self._known.source,
            units=Units.of(self._units.switches_on),
        )


def component_weights(model: LanguageModel) -> list[float]:
    """The weight of each component of a `Combination.mixed` model, which is the sum of its members'."""
    weights: dict[str, float] = defaultdict(float)
    for name, weight in model.member_weights.items():
        weights[name.partition(".")[0]] += weight
    return list(weights.values())


def _flattened(mixtures: Mapping[str, Mixture], weights: Mapping[str, float] | Text) -> Mixture:
    """One mixture of all the members. Those of each of the `mixtures` keep their proportions."""
    members = {f"{name}.{key}": each.members[key] for name, each in mixtures.items() for key in each.members}
    inner = np.concatenate([each.weights for each in mixtures.values()])  # [members]
    owners = np.repeat(np.arange(len(mixtures)), [len(each.members) for each in mixtures.values()])
    if isinstance(weights, Text):
        by_member = Mixture(members, inner.tolist()).known_word_log_probs(weights) + np.log(inner)[:, None]
        by_owner = [np.logaddexp.reduce(by_member[owners == owner]) for owner in range(len(mixtures))]
        outer = em_weights(np.array(by_owner))  # from [mixtures, words]
    else:
        outer = [weights[name] for name in mixtures]
    return Mixture(members, (inner * np.divide(outer, sum(outer))[owners]).tolist())


def _joined(vocabularies: Sequence[Vocabulary | None]) -> Vocabulary | None:
    words = [word for vocabulary in vocabularies if vocabulary for word in vocabulary.words]
    return Vocabulary(words) if words else None


def _shared_units(components: Sequence[Component], units: Units) -> Units:
    """The switches that all model folders agree on. An ARPA file or a KenLM binary goes with any."""
    recorded = [(path, model.units | units) for path, model in components if Path(path).is_dir()]
    for path, own in recorded:
        if differing := sorted(set(own.keys) ^ set(recorded[0][1].keys)):
            raise InputError(
                f"{path}: only one of it and {recorded[0][0]} was trained with {differing[0]}; "
                "give that key here if it suits both"
            )
    return recorded[0][1] if recorded else units


def _check_cases(components: Sequence[Component]) -> None:
    """A mixture shows all its members the same words, so one in another case would know none of them."""
    upper: list[FilePath] = []
    others: list[FilePath] = []
    for path, model in components:
        sample = "".join(vocabulary_sample(model.mixture.vocabulary))
        small, capitals = sum(map(str.islower, sample)), sum(map(str.isupper, sample))
        if 2 * (small + capitals) > len(sample):  # otherwise its script has no case
            (upper if small < RARELY * capitals else others).append(path)
    if upper and others:
        raise InputError(
            f"{upper[0]}: is in upper case, and {others[0]} is not; "
            "rescore with both, or give allow_unknown=true"
        )

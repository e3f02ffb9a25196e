"""The scores of the links of an HTK lattice. Toolkits differ in which ones they write.

A link scores acscale * a + lmscale * l + ngscale * n + prscale * r, plus wdpenalty if it has a word, in the
header's base. That is divided by any lmscale above 1 before it becomes a posterior.
"""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from cslm.errors import InputError
from rescoring.speech.formats.fields import log_of, number

Fields = dict[str, str]

_SCALES = {"a": "acscale", "l": "lmscale", "n": "ngscale", "r": "prscale"}
_UNSCALED_RATIO = 3  # of the acoustic scores to the language model's; scaled ones are about as large


@dataclass(frozen=True)
class LinkScores:
    """The scores on the links of one lattice in HTK's format, and the header that says how they combine."""

    place: str
    header: Fields
    links: list[tuple[str, Fields]]  # each with its place

    @cached_property
    def keys(self) -> set[str]:
        """The names of all the fields that any link has."""
        return {key for _, fields in self.links for key in fields}

    @property
    def has_language_model(self) -> bool:
        return bool(self.keys & {"l", "n"})

    @property
    def lacks_scale(self) -> bool:
        """Whether nothing says how the acoustic scores weigh against the language model's."""
        has_scale = self.header.keys() & {"acscale", "lmscale", "ngscale"}
        return "a" in self.keys and self.has_language_model and not has_scale

    @property
    def is_from_kaldi(self) -> bool:
        """Only convert_slf.pl writes a pronunciation's number as a fraction."""
        return all(fields.get("v") == "0.000000" for _, fields in self.links)

    @property
    def seems_unscaled(self) -> bool:
        return self._size("a") > _UNSCALED_RATIO * (self._size("l") + self._size("n"))

    @property
    def needs_posteriors(self) -> bool:
        """Whether p= knows more than the other scores do. PocketSphinx's language model is only in there."""
        if not self.keys & _SCALES.keys():
            return True
        if not all("p" in fields for _, fields in self.links):
            return False
        is_constant = len({fields["p"] for _, fields in self.links}) <= 1
        is_placeholder = is_constant and self._size("p") in (0, len(self.links))
        return not is_placeholder and (self.lacks_scale or not self.has_language_model)

    def from_posteriors(self, scale: float | None) -> list[float]:
        """The log of each link's share among those that leave its node."""
        probs = [number(fields.get("p", "1"), place) for place, fields in self.links]
        leaving: Counter[str] = Counter()
        for (_, fields), prob in zip(self.links, probs, strict=True):
            leaving.update({fields["S"]: abs(prob)})
        return [
            (scale or 1) * log_of(prob / (leaving[fields["S"]] or 1), place)
            for (place, fields), prob in zip(self.links, probs, strict=True)
        ]

    def weighted(self, words: list[str], scale: float | None, acoustic_scale: float | None) -> list[float]:
        """Each link's weighted scores, as a natural logarithm.

        Args:
            words: Each link's word. The word penalty is not charged for an empty one.
            scale: Multiplies the result. By default it brings the language model's weight down to 1.
            acoustic_scale: The weight of acoustic scores beside the language model's, or the header's.
        """
        weights = {key: self._value(name, 1) for key, name in _SCALES.items() if key in self.keys}
        lm_scale, penalty = max(self._value("lmscale", 1), 1), self._value("wdpenalty", 0)
        if acoustic_scale:
            weights["a"] = acoustic_scale * lm_scale
        scale, penalty = scale or 1 / lm_scale, penalty and self._nats(penalty, self.place)

        def score(place: str, fields: Fields) -> float:
            own = (key for key in weights if key in fields)
            return sum(weights[key] * self._nats(number(fields[key], place), place) for key in own)

        return [
            scale * (score(*link) + penalty * bool(word))
            for link, word in zip(self.links, words, strict=True)
        ]

    def _nats(self, value: float, place: str) -> float:
        return value * math.log(self._base) if self._base else log_of(value, place)

    @cached_property
    def _base(self) -> float:
        if (base := self._value("base", math.e)) < 0 or base == 1:
            raise InputError(f"{self.place}: base={base:g} is no base of logarithms; correct it")
        return base

    def _size(self, key: str) -> float:
        return sum(abs(number(fields[key], place)) for place, fields in self.links if key in fields)

    def _value(self, key: str, default: float) -> float:
        return number(self.header[key], self.place) if key in self.header else default

"""Per-word linear interpolation of word models, with weights by EM (Schwenk 2006, section 4).

Scoring costs the sum of the members' costs. Each iteration of EM is linear in members times words.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from cslm.backoff.linked import table_of
from cslm.interfaces import WordModel
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.text.vocabulary import UNKNOWN, Vocabulary

_EM_TOLERANCE = 1e-8  # in nats a word
_EM_ITERATIONS = 2000
_LEAST_WEIGHT = 1e-6  # a member may be the only one that knows a word which dev happens to lack


class Widened:
    """The word model `model` over a larger `vocabulary`.

    <unk> and the words that the model lacks share its <unk> probability evenly.
    """

    def __init__(self, model: WordModel, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.order, self.model = vocabulary, model.order, model
        self.ids = model.vocabulary.ids(vocabulary.words)
        lacked = self.ids == UNKNOWN
        self.log_shares = np.where(lacked, -np.log(lacked.sum()), 0)

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        return self.model.log_probs(ngrams.renumbered(self.ids)) + self.log_shares[ngrams.words]


class Mixture:
    """A word model over the union of its members' vocabularies, with the longest of their contexts.

    Args:
        members: The word models, by name.
        weights: One for each member, in the same order. They sum to 1.
    """

    def __init__(self, members: Mapping[str, WordModel], weights: Sequence[float]) -> None:
        self.members, self.weights = dict(members), list(weights)
        self.order = max(member.order for member in members.values())
        distinct = {id(member.vocabulary): member.vocabulary for member in members.values()}
        self.vocabulary = Vocabulary.union(distinct.values())
        self.aligned: list[WordModel] = [  # the members, each in the whole vocabulary
            member if member.vocabulary == self.vocabulary else Widened(member, self.vocabulary)
            for member in members.values()
        ]

    @classmethod
    def fitted(cls, members: Mapping[str, WordModel], dev: Text) -> Self:
        """The mixture of `members` under which the known words of `dev` are likeliest."""
        even = cls(members, [1 / len(members)] * len(members))
        return cls(members, em_weights(even.known_word_log_probs(dev)))

    def known_word_log_probs(self, text: Text) -> np.ndarray:
        """[members, words]: each member's score of each running word of `text` that any member knows."""
        ngrams, places = NGrams.of_text(text.encoded(self.vocabulary), self.order)
        known = places[ngrams.words[places] != UNKNOWN]
        return np.array([row[known] for row in self.member_log_probs(ngrams)])

    def member_log_probs(self, ngrams: NGrams) -> Iterator[np.ndarray]:
        """Each member's scores of `ngrams` in turn. Members of one order share one grouping of contexts."""
        groupings: dict[int, tuple[NGrams, np.ndarray]] = {}
        for member in self.aligned:
            if member.order == ngrams.order:
                yield member.log_probs(ngrams)
            elif table_of(member.model if isinstance(member, Widened) else member):
                yield member.log_probs(ngrams.trimmed(member.order))  # a look-up costs less than grouping
            else:
                if member.order not in groupings:
                    groupings[member.order] = ngrams.shortened(member.order)
                asked, places = groupings[member.order]
                yield member.log_probs(asked)[places]

    def log_probs(self, ngrams: NGrams) -> np.ndarray:
        return self.mixed(self.member_log_probs(ngrams))

    def mixed(self, member_log_probs: Iterable[np.ndarray]) -> np.ndarray:
        """The mixture's scores, from each member's scores of the same n-grams."""
        # float64 holds a probability as small as e^-700, so no shift is needed.
        probs = (np.exp(row, dtype=float) for row in member_log_probs)
        total = sum(weight * member for weight, member in zip(self.weights, probs, strict=True))
        with np.errstate(divide="ignore"):
            return np.log(total)


def em_weights(log_probs: np.ndarray) -> list[float]:
    """The mixture weights that maximise the likelihood of a text, one for each row of `log_probs`.

    `log_probs` is [members, words]: each member's score of each running word.
    """
    probs = np.exp(log_probs - log_probs.max(axis=0), dtype=float)
    weights = np.full(len(probs), 1 / len(probs))
    likelihood = -np.inf
    for _ in range(_EM_ITERATIONS):
        mixed = weights @ probs  # [words]
        previous, likelihood = likelihood, np.log(mixed).mean()
        if likelihood - previous < _EM_TOLERANCE:
            break
        weights *= probs @ (1 / mixed) / len(mixed)
    weights = weights.clip(_LEAST_WEIGHT)
    return (weights / weights.sum()).tolist()

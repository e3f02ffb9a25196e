"""An ensemble before training: new, or an earlier one made ready for new text."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cslm.errors import InputError
from cslm.interfaces import WordModel
from cslm.mixture.interpolation import Mixture
from cslm.mixture.shortlist import ShortListed, table_for_shortlist
from cslm.neural.inference import NetworkModel
from cslm.neural.network import Network
from cslm.neural.weights import Shape
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, Vocabulary
from cslm.training.initial_weights import grown_network, new_network
from cslm.training.neighbours import neighbour_vectors
from cslm.training.recipe import Recipe

_LARGEST_LAST_CLASS = 4096


class InitialEnsemble(NamedTuple):
    """The members of an ensemble, by name, before its networks are trained."""

    vocabulary: Vocabulary  # the networks'
    networks: dict[str, Network]
    backoffs: dict[str, WordModel]
    fallback: WordModel | None  # with a short-list, the back-off model that scores all other words
    source_words: Vocabulary | None = None

    def encoded(self, text: Text) -> Text:
        """`text` and any sources of it, in the networks' vocabularies."""
        if text.sources and self.source_words:
            text = replace(text, sources=text.sources.encoded(self.source_words))
        return text.encoded(self.vocabulary)


def new_ensemble(text: Text, backoff: WordModel, recipe: Recipe, seed: int) -> InitialEnsemble:
    """Untrained networks of the recipe's shapes, beside a back-off model.

    Args:
        text: All the training text, with its vocabulary in order of frequency.
        backoff: The back-off model to mix with, which also serves any short-list.
        recipe: The networks' shapes.
        seed: Decides their initial weights.
    """
    vocabulary, fallback = text.vocabulary, None
    outputs = len(vocabulary) - 1
    if recipe.shortlist is not None:
        fallback = backoff
        known = table_for_shortlist(backoff).vocabulary
        vocabulary = Vocabulary(word for word in vocabulary.words if word in known)
        outputs = min(recipe.shortlist, len(vocabulary) - 2)

    text = text.encoded(vocabulary)
    vectors = neighbour_vectors(text, max(recipe.projections), seed) if recipe.start == "neighbours" else None
    counts = text.counts()
    counts[END] = len(text)
    by_rank = np.roll(counts, -END)[:outputs]
    source_words = text.sources.text.vocabulary if text.sources else None
    # Every other network is reversed first, so that both directions get networks of all sizes.
    odd_first = sorted(range(len(recipe.projections)), key=lambda number: number % 2 == 0)
    reversed_numbers = odd_first[: recipe.reversed_networks(bool(source_words))]
    networks = {}
    for number, projection in enumerate(recipe.projections):
        shape = Shape(
            words=len(vocabulary),
            outputs=outputs,
            order=recipe.order,
            projection=projection,
            hidden=recipe.hidden,
            activation=recipe.activation,
            blocks=recipe.blocks,
            layer_norm=recipe.layer_norm,
            tied=recipe.tied,
            cuts=_cuts(recipe.cuts, outputs),
            right_to_left=number in reversed_numbers,
            source_words=len(source_words or ()),
            source_layers=recipe.source_layers if source_words else 0,
            heads=recipe.heads if source_words else 1,
        )
        random = np.random.default_rng([seed, 0, number])
        networks[f"network{number + 1}"] = new_network(shape, by_rank, vectors, random)
    # A back-off model would put a floor under fluent words that the source does not call for.
    backoffs = {} if source_words and fallback is None else {"backoff": backoff}
    return InitialEnsemble(vocabulary, networks, backoffs, fallback, source_words)


def _cuts(wanted: list[int], outputs: int) -> tuple[int, ...]:
    """The `wanted` cuts that suit a softmax over `outputs` words, with a large last class split evenly.

    A small last class would save nothing, and a large one would cost more than all the rest.
    """
    cuts = [cut for cut in wanted if 2 * cut <= outputs]
    if not cuts:
        return ()
    classes = math.ceil((outputs - cuts[-1]) / _LARGEST_LAST_CLASS)
    return (*cuts[:-1], *(cuts[-1] + (outputs - cuts[-1]) * number // classes for number in range(classes)))


def adapted_ensemble(text: Text, backoff: WordModel, earlier: Mixture) -> InitialEnsemble:
    """The networks of `earlier` with the new words of `text`, and its back-off models with `backoff`."""
    models, backoffs, fallback = {}, {}, None
    for name, member in earlier.members.items():
        if isinstance(member, ShortListed):
            models[name], fallback = member.network_model, member.backoff
        elif isinstance(member, NetworkModel):
            models[name] = member
        else:
            backoffs[name] = member
    if not models:
        raise InputError("init: this model has no networks to adapt; name a folder that `cslm train` wrote")
    vocabulary, *others = (model.vocabulary for model in models.values())
    if any(other != vocabulary for other in others):
        raise InputError(
            "init: this model mixes networks of different vocabularies; adapt each, and mix again"
        )
    backoffs[f"backoff{len(backoffs) + 1}"] = backoff
    if fallback is None:  # a short-listed network sees only the words of the table behind it
        vocabulary = Vocabulary.union([vocabulary, text.vocabulary])
    networks = {name: grown_network(model.network, len(vocabulary)) for name, model in models.items()}
    return InitialEnsemble(vocabulary, networks, backoffs, fallback)

"""An ensemble before training: new, or an earlier one made ready for new text."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from cslm.errors import InputError
from cslm.interfaces import WordModel
from cslm.mixture.interpolation import Mixture
from cslm.mixture.shortlist import ShortListed, table_for_shortlist
from cslm.neural.inference import NetworkModel
from cslm.neural.network import Network
from cslm.neural.weights import Shape
from cslm.text.corpus import Corpus
from cslm.text.sentences import Text
from cslm.text.vocabulary import Vocabulary
from cslm.training.examples import counts_by_rank
from cslm.training.initial_weights import grown_network, grown_shape, new_network
from cslm.training.neighbours import neighbour_vectors
from cslm.training.recipe import Recipe

_LARGEST_LAST_CLASS = 4096

_Sentences = TypeVar("_Sentences", Text, Corpus)


class InitialNetwork(NamedTuple):
    """A network before training. It is made only when its turn comes, since it may take 100 MB."""

    shape: Shape
    make: Callable[[], Network]  # gives the same weights each time, and can be sent to a process


class InitialEnsemble(NamedTuple):
    """The members of an ensemble, by name, before its networks are trained."""

    vocabulary: Vocabulary  # the networks'
    networks: dict[str, InitialNetwork]
    backoff_name: str | None  # of the text's own back-off model, if the networks are to be mixed with one
    earlier_backoffs: dict[str, WordModel]
    fallback_name: str | None  # with a short-list, of the back-off model that scores all other words
    source_words: Vocabulary | None = None

    def encoded(self, text: _Sentences) -> _Sentences:
        """`text` and any sources of it, in the networks' vocabularies."""
        if text.sources and self.source_words:
            text = replace(text, sources=text.sources.encoded(self.source_words))
        return text.encoded(self.vocabulary)


def new_ensemble(text: Corpus, recipe: Recipe, seed: int, linked: WordModel | None = None) -> InitialEnsemble:
    """Untrained networks of the recipe's shapes.

    Args:
        text: All the training text, with its vocabulary in order of frequency.
        recipe: The networks' shapes.
        seed: Decides their initial weights.
        linked: The back-off model that is to serve any short-list, unless one is estimated from the text.
    """
    vocabulary = text.vocabulary
    outputs = len(vocabulary) - 1
    if recipe.shortlist is not None:
        known = table_for_shortlist(linked).vocabulary if linked else vocabulary
        vocabulary = Vocabulary(word for word in vocabulary.words if word in known)
        outputs = min(recipe.shortlist, len(vocabulary) - 2)

    text = text.encoded(vocabulary)
    vectors = neighbour_vectors(text, max(recipe.projections), seed) if recipe.start == "neighbours" else None
    by_rank = counts_by_rank(text)[:outputs]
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
        make = partial(new_network, shape, by_rank, vectors, (seed, 0, number))
        networks[f"network{number + 1}"] = InitialNetwork(shape, make)
    fallback_name = None if recipe.shortlist is None else "backoff"
    # A back-off model would put a floor under fluent words that the source does not call for.
    backoff_name = fallback_name if source_words else "backoff"
    return InitialEnsemble(vocabulary, networks, backoff_name, {}, fallback_name, source_words)


def _cuts(wanted: list[int], outputs: int) -> tuple[int, ...]:
    """The `wanted` cuts that suit a softmax over `outputs` words, with a large last class split evenly.

    A small last class would save nothing, and a large one would cost more than all the rest.
    """
    cuts = [cut for cut in wanted if 2 * cut <= outputs]
    if not cuts:
        return ()
    classes = math.ceil((outputs - cuts[-1]) / _LARGEST_LAST_CLASS)
    return (*cuts[:-1], *(cuts[-1] + (outputs - cuts[-1]) * number // classes for number in range(classes)))


def adapted_ensemble(words: Vocabulary, earlier: Mixture) -> InitialEnsemble:
    """The networks of `earlier` with a new text's `words`, and its back-off models."""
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
    if fallback is None:  # a short-listed network sees only the words of the table behind it
        vocabulary = Vocabulary.union([vocabulary, words])
    networks = {}
    for name, model in models.items():
        shape = grown_shape(model.shape, len(vocabulary))
        networks[name] = InitialNetwork(shape, partial(grown_network, model.network, shape))
    fallback_name = next((name for name, backoff in backoffs.items() if backoff is fallback), None)
    return InitialEnsemble(vocabulary, networks, f"backoff{len(backoffs) + 1}", backoffs, fallback_name)

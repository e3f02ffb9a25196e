"""An ensemble before training: new, or an earlier one made ready for new text."""

import math
from typing import NamedTuple

import numpy as np

from cslm.errors import InputError
from cslm.interfaces import WordModel
from cslm.mixture.interpolation import Mixture
from cslm.mixture.shortlist import ShortListed, summable
from cslm.neural.inference import NetworkModel
from cslm.neural.network import Network, Shape
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, Vocabulary
from cslm.training.initial_weights import grown_network, new_network
from cslm.training.neighbours import neighbour_vectors
from cslm.training.recipe import Recipe

_LARGEST_LAST_CLASS = 4096


class InitialEnsemble(NamedTuple):
    vocabulary: Vocabulary  # the networks'
    networks: dict[str, Network]
    backoffs: dict[str, WordModel]
    cover: WordModel | None  # the back-off model behind the short-list, if there is one
    source_words: Vocabulary | None = None


def fresh_start(text: Text, backoff: WordModel, recipe: Recipe, seed: int) -> InitialEnsemble:
    """`text` has its vocabulary in order of frequency."""
    vocabulary, cover = text.vocabulary, None
    outputs = len(vocabulary) - 1
    if recipe.shortlist is not None:
        cover = backoff
        known = summable(backoff).vocabulary
        vocabulary = Vocabulary(word for word in vocabulary.words if word in known)
        outputs = min(recipe.shortlist, len(vocabulary) - 2)

    text = text.encoded(vocabulary)
    vectors = neighbour_vectors(text, max(recipe.projections), seed) if recipe.start == "neighbours" else None
    counts = text.counts()
    counts[END] = len(text)
    by_rank = np.roll(counts, -END)[:outputs]
    source_words = text.sources.text.vocabulary if text.sources else None
    every_other = sorted(range(len(recipe.projections)), key=lambda number: number % 2 == 0)
    reversed_members = every_other[: recipe.reversed_networks(bool(source_words))]  # of all sizes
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
            right_to_left=number in reversed_members,
            source_words=len(source_words or ()),
            source_layers=recipe.source_layers if source_words else 0,
            heads=recipe.heads if source_words else 1,
        )
        random = np.random.default_rng([seed, 0, number])
        networks[f"network{number + 1}"] = new_network(shape, by_rank, vectors, random)
    # A back-off model would put a floor under fluent words that the source does not call for.
    backoffs = {} if source_words and cover is None else {"backoff": backoff}
    return InitialEnsemble(vocabulary, networks, backoffs, cover, source_words)


def _cuts(wanted: list[int], outputs: int) -> tuple[int, ...]:
    """A small last class saves nothing, and a large one would cost more than all the rest."""
    cuts = [cut for cut in wanted if 2 * cut <= outputs]
    if not cuts:
        return ()
    classes = math.ceil((outputs - cuts[-1]) / _LARGEST_LAST_CLASS)
    return (*cuts[:-1], *(cuts[-1] + (outputs - cuts[-1]) * number // classes for number in range(classes)))


def adapted_start(text: Text, backoff: WordModel, earlier: Mixture) -> InitialEnsemble:
    """The earlier networks gain the text's new words, and `backoff` joins the earlier back-off models."""
    models, backoffs, cover = {}, {}, None
    for name, member in earlier.members.items():
        if isinstance(member, ShortListed):
            models[name], cover = member.inner, member.backoff
        elif isinstance(member, NetworkModel):
            models[name] = member
        else:
            backoffs[name] = member
    if not models:
        raise InputError("init: this model has no networks to adapt; name a folder that `cslm train` wrote")
    if any(model.vocabulary != next(iter(models.values())).vocabulary for model in models.values()):
        raise InputError(
            "init: this model mixes networks of different vocabularies; adapt each, and mix again"
        )
    backoffs[f"backoff{len(backoffs) + 1}"] = backoff

    vocabulary = next(iter(models.values())).vocabulary
    if cover is None:  # a short-listed network sees only the words of the table behind it
        vocabulary = Vocabulary.union([vocabulary, text.vocabulary])
    networks = {name: grown_network(model.network, len(vocabulary)) for name, model in models.items()}
    return InitialEnsemble(vocabulary, networks, backoffs, cover)

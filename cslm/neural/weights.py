"""A network as it is stored: its shape, and its weights as numpy's arrays. None of this needs torch.

The file is safetensors, in float32. Rows go by rank, as `ranks_of` gives it, and the first `outputs` ranks
are predicted. A layer NAME has the arrays NAME.weight and NAME.bias. They apply in this order:

    projection      The context's rows are concatenated, oldest first, with <s> filling the left.
    hidden          A linear layer, any layer normalisation (no gain or bias, epsilon 1e-5), the activation.
    join            With a source: the same over the state and what it attends to, added to the state.
    blocks.N        The same as `hidden`, added to its input.
    narrow          If tied: a linear layer down to the projection's size.
    word_weight     With `word_bias`, a logit for each predicted word. If tied, `projection` is the weight.
    class_weight    With `class_bias`, a logit for the class that starts at each cut.

One softmax covers the classes and the words before the first cut. Any later word has its class's probability
times its own in a softmax within the class.

A source ends with </s>, and its rows go by id. It is read as follows:

    reader.projection      Each word's row.
    reader.positions       Adds a row for the word's distance from the start and one for that from the end,
                           each up to 47. Layer normalisation follows.
    reader.convolutions.N  A linear layer over the word before, the word and the one after, with zeros past
                           the ends. Its GELU is added to its input, and layer normalisation follows.
    reader.queries         With `reader.keys.weight`, scaled dot-product attention from the state, in `heads`
                           equal parts. The values are the encoded words.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cslm.text.vocabulary import END

SOURCE_POSITIONS = 48  # from either end of a source; words further in share the last


def ranks_of(ids: np.ndarray, vocabulary_size: int) -> np.ndarray:
    """The network's row, or rank, for each of the word `ids` of a vocabulary of that size.

    The ranks are </s>, the words by frequency, <unk> among the rarest, and last <s>.
    """
    return (ids - END) % vocabulary_size


@dataclass(frozen=True)
class Shape:
    """All that is needed to rebuild a network around its weights."""

    words: int  # the size of the vocabulary
    outputs: int  # how many ranks it predicts: all but <s>, or a short-list
    order: int
    projection: int
    hidden: int
    activation: str
    blocks: int  # residual blocks after the hidden layer
    layer_norm: bool
    tied: bool  # whether the output layer reuses the projection
    cuts: tuple[int, ...]  # the ranks at which the output's classes start
    right_to_left: bool = False
    source_words: int = 0  # the size of the source's vocabulary, if it reads one
    source_layers: int = 0
    heads: int = 1


class NetworkWeights(NamedTuple):
    """The float32 `arrays` of a network of `shape`, by the names that this module's docstring lists."""

    shape: Shape
    arrays: Mapping[str, np.ndarray]

    def layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A linear layer's weight, [outputs, inputs], and its bias, [outputs]."""
        return self.arrays[f"{name}.weight"], self.arrays[f"{name}.bias"]

    def is_sound(self) -> bool:
        """Whether the shape is possible and the arrays have it. The kernels trust both."""
        shape = self.shape
        sizes = shape.order - 1, shape.projection, shape.hidden, shape.outputs, shape.heads
        return (
            min(sizes) > 0
            and shape.outputs <= shape.words
            and shape.activation in ("tanh", "gelu")
            and list(shape.cuts) == sorted(cut for cut in set(shape.cuts) if 0 < cut < shape.outputs)
            and max(shape.blocks, shape.source_layers) < len(self.arrays)
            and {name: array.shape for name, array in self.arrays.items()} == _array_sizes(shape)
            and all(array.dtype == np.float32 for array in self.arrays.values())
        )


def _array_sizes(shape: Shape) -> dict[str, tuple[int, ...]]:
    features = shape.projection if shape.tied else shape.hidden
    sizes = {
        "projection": (shape.words, shape.projection),
        "word_bias": (shape.outputs,),
        "class_weight": (len(shape.cuts), features),
        "class_bias": (len(shape.cuts),),
    }

    def add_layer(name: str, outputs: int, inputs: int) -> None:
        sizes.update({f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)})

    add_layer("hidden", shape.hidden, (shape.order - 1) * shape.projection)
    for block in range(shape.blocks):
        add_layer(f"blocks.{block}", shape.hidden, shape.hidden)
    if shape.tied:
        add_layer("narrow", features, shape.hidden)
    else:
        sizes["word_weight"] = shape.outputs, features
    if shape.source_words:
        size = shape.heads * -(-shape.projection // shape.heads)
        sizes["reader.projection"] = shape.source_words, size
        sizes["reader.positions"] = 2, SOURCE_POSITIONS, size
        sizes["reader.keys.weight"] = size, size
        for layer in range(shape.source_layers):
            add_layer(f"reader.convolutions.{layer}", size, 3 * size)
        add_layer("reader.queries", size, shape.hidden)
        add_layer("join", shape.hidden, shape.hidden + size)
    return sizes

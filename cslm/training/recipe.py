"""The settings of an ensemble. The presets in conf/ensemble say where they differ from these defaults."""

from typing import ClassVar, Self

from cslm.errors import InputError
from cslm.runtime.options import Options, above, at_least, between, must_be, one_of, option
from cslm.runtime.presets import preset_keywords

LONGEST_ORDER = 32
# The keys that only a new network takes. One that `init=` adapts has its shape and its weights already.
SHAPE_KEYS = (
    *("projections", "order", "hidden", "activation", "blocks", "layer_norm", "tied", "cuts", "start"),
    *("shortlist", "source_layers", "heads"),
)
_LARGEST_BUNCH = 256  # as far as bf16 can count


class Recipe(Options):
    """The shape of an ensemble's networks, and their training. See docs/reference/training.md."""

    key_prefix: ClassVar[str] = "ensemble."

    projections: list[int] = option(
        "the size of the word vectors, with an entry for each network to train",
        default=[96, 104, 112, 120, 128, 144, 160],
        check=must_be("a list of sizes, one for each network", lambda sizes: min(sizes, default=0) >= 1),
    )
    order: int = option(
        "the networks' n-gram order: the words of context, plus one",
        default=7,
        check=between(2, LONGEST_ORDER),
    )
    hidden: int = option("the width of the hidden layer", default=320, check=at_least(2))
    activation: str = option(
        "the activation function: gelu or tanh", default="gelu", check=one_of(("tanh", "gelu"))
    )
    blocks: int = option("how many residual layers follow the hidden one", default=0, check=at_least(0))
    layer_norm: bool = option("apply layer normalisation before each activation", default=True)
    tied: bool = option("use the word vectors as the output layer's weights too", default=True)
    cuts: list[int] = option(
        "the frequency ranks at which the classes of a two-level softmax start; [] is a full softmax",
        default=[256, 1024, 3000],
        check=must_be("rising, from 1", lambda cuts: cuts == sorted(set(cuts)) and min(cuts, default=1) > 0),
    )
    start: str = option(
        "the word vectors' first values: random, or neighbours, an SVD of which words occur side by side",
        default="random",
        check=one_of(("random", "neighbours")),
    )
    shortlist: int | None = option(
        "the networks predict only this many of the commonest words, and the back-off model all others",
        default=None,
        check=at_least(1),
    )
    right_to_left: int | None = option(
        "how many networks read each sentence backwards; by default, half if source-aware, and else none",
        default=None,
    )
    source_layers: int = option(
        "how many convolutions a source-aware network applies to the source", default=2, check=at_least(0)
    )
    heads: int = option("how many heads a source-aware network's attention has", default=4, check=at_least(1))

    optimizer: str = option("the optimiser: adamw or sgd", default="adamw", check=one_of(("adamw", "sgd")))
    learning_rate: float = option(
        "the peak learning rate; for sgd it is one example's, and is multiplied by the batch size",
        default=0.006,
        check=above(0),
    )
    decay: float | None = option(
        "multiplies the learning rate after each epoch; by default, the rate falls linearly to zero",
        default=None,
        check=must_be("above 0 and at most 1, or null", lambda factor: 0 < factor <= 1),
    )
    weight_decay: float = option(
        "the weight decay, which applies to weight matrices and not to biases",
        default=0.1,
        check=at_least(0.0),
    )
    dropout: float = option(
        "the share of each layer's inputs that is dropped in training",
        default=0.1,
        check=must_be("at least 0 and under 1", lambda share: 0 <= share < 1),
    )
    batch_size: int = option(
        "the n-grams in a step of training; a small text gets fewer", default=1024, check=at_least(1)
    )
    bunch_size: int = option(
        "up to this many n-grams with the same context go into a batch together, and share one pass",
        default=1,
        check=between(1, _LARGEST_BUNCH),
    )
    samples: int | None = option(
        "a sampled softmax for large vocabularies: a step trains only its batch's words and this many others",
        default=None,
        check=at_least(1),
    )
    epochs: int = option("the most passes over the training text", default=7, check=at_least(1))
    minutes: float | None = option(
        "the most minutes that all the networks together may train for", default=None, check=above(0)
    )
    words: float | None = option(
        "the most words that each network may train on, as in 5e7", default=None, check=at_least(1)
    )
    patience: int = option(
        "stop after this many epochs without a better dev perplexity", default=3, check=at_least(1)
    )
    precision: str = option(
        "the precision of training: float32, bf16, or auto, which takes bf16 where the hardware gains by it",
        default="auto",
        check=one_of(("auto", "float32", "bf16")),
    )

    backoff_order: int = option(
        "the n-gram order of the Kneser-Ney model that is mixed with the networks",
        default=4,
        check=between(1, LONGEST_ORDER),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= (self.right_to_left or 0) < (1 if self.shortlist else len(self.projections)):
            raise InputError(
                f"ensemble.right_to_left={self.right_to_left}: "
                "must be fewer than all the networks, and 0 with a short-list"
            )
        if self.samples and self.optimizer != "adamw":
            raise InputError(f"ensemble.samples={self.samples}: needs ensemble.optimizer=adamw")

    @classmethod
    def preset(cls, name: str) -> Self:
        """The recipe that `ensemble=name` chooses: default, fast, instant, large or paper."""
        keywords = preset_keywords("ensemble", name)
        return cls(**{keyword.removeprefix("ensemble_"): value for keyword, value in keywords.items()})

    def reversed_networks(self, reads_source: bool) -> int:
        """How many of the networks read from right to left, which by default depends on `reads_source`."""
        if self.right_to_left is not None:
            return self.right_to_left
        return len(self.projections) // 2 if reads_source and not self.shortlist else 0

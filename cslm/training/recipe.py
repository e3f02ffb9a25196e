"""The settings of an ensemble. The presets in conf/ensemble say where they differ from these defaults."""

from typing import ClassVar, Self

from cslm.errors import InputError
from cslm.runtime.options import Options, above, at_least, between, must_be, one_of, option
from cslm.runtime.presets import preset_keywords

LONGEST_ORDER = 32
_LARGEST_BUNCH = 256  # as far as bf16 can count


class Recipe(Options):
    """The shape of an ensemble's networks, and how they are trained. docs/training.md says more."""

    key_prefix: ClassVar[str] = "ensemble."

    projections: list[int] = option(
        "of each network: the size of a word's vector",
        default=[96, 104, 112, 120, 128, 144, 160],
        check=must_be("a list of sizes, one for each network", lambda sizes: min(sizes, default=0) >= 1),
    )
    order: int = option("the words of context, plus one", default=7, check=between(2, LONGEST_ORDER))
    hidden: int = option("the units of the hidden layer", default=320, check=at_least(2))
    activation: str = option("gelu or tanh", default="gelu", check=one_of(("tanh", "gelu")))
    blocks: int = option("residual layers after the hidden one", default=0, check=at_least(0))
    layer_norm: bool = option("normalise before each activation", default=True)
    tied: bool = option("the projection is the output weights too", default=True)
    cuts: list[int] = option(
        "the ranks at which the softmax's classes start; [] is a full softmax",
        default=[256, 1024, 3000],
        check=must_be("rising, from 1", lambda cuts: cuts == sorted(set(cuts)) and min(cuts, default=1) > 0),
    )
    start: str = option(
        "random, or neighbours: projections from the words that occur side by side",
        default="random",
        check=one_of(("random", "neighbours")),
    )
    shortlist: int | None = option(
        "how many words the networks predict; by default, all", default=None, check=at_least(1)
    )
    right_to_left: int | None = option(
        "how many networks read backwards; by default, half with a source, else none", default=None
    )
    source_layers: int = option("convolutions over the source", default=2, check=at_least(0))
    heads: int = option("of the attention to the source", default=4, check=at_least(1))

    optimizer: str = option("adamw or sgd", default="adamw", check=one_of(("adamw", "sgd")))
    learning_rate: float = option("at its peak", default=0.006, check=above(0))
    decay: float | None = option(
        "the rate's factor each epoch; by default, it falls linearly to zero",
        default=None,
        check=must_be("above 0 and at most 1, or null", lambda factor: 0 < factor <= 1),
    )
    weight_decay: float = option("of the weight matrices", default=0.1, check=at_least(0.0))
    dropout: float = option(
        "the share of each layer's inputs",
        default=0.1,
        check=must_be("at least 0 and under 1", lambda share: 0 <= share < 1),
    )
    batch_size: int = option("n-grams a step", default=1024, check=at_least(1))
    bunch_size: int = option(
        "the most n-grams of one context in a batch", default=1, check=between(1, _LARGEST_BUNCH)
    )
    samples: int | None = option(
        "for a large vocabulary: a step trains only its batch's words and so many others",
        default=None,
        check=at_least(1),
    )
    epochs: int = option("at most", default=7, check=at_least(1))
    minutes: float | None = option(
        "a budget: the most time that all the networks may train for", default=None, check=above(0)
    )
    words: float | None = option(
        "a budget: the most words that each network may train on, as in 5e7", default=None, check=at_least(1)
    )
    patience: int = option(
        "epochs without a better dev perplexity, before stopping", default=3, check=at_least(1)
    )
    precision: str = option(
        "auto, float32 or bf16", default="auto", check=one_of(("auto", "float32", "bf16"))
    )

    backoff_order: int = option("of the estimated back-off model", default=4, check=between(1, LONGEST_ORDER))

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

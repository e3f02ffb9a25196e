"""The settings of a system."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cslm.disk.files import COMPRESSIONS, FilePath
from cslm.runtime.options import Names, between, listed, one_of, option, redeclared
from cslm.training.recipe import LONGEST_ORDER
from rescoring.translation.limits import LONGEST_PHRASE, MOST_HYPOTHESES, Limits

if TYPE_CHECKING:
    from rescoring.translation.tokens import Tokenizer

KINDS = ("phrase", "tuple")
SYMMETRISATIONS = ("intersection", "union", "grow-diag", "grow-diag-final", "grow-diag-final-and")

_MOST_ITERATIONS = 1000
_FOR_PHRASES = ("phrase_length", "single_words", "lexical", "reordering", "table_per_corpus", "combine")


class SystemRecipe(Limits):
    """How a translation system is trained, and how far its search looks."""

    tokenize: str = option("moses; or none, for text that is tokenised already", default="moses")
    lowercase: bool = option("lower-case both sides, and so the output", default=False)
    characters: bool | None = option(
        "split Japanese, Thai and the like into characters; by default, if they lack spaces", default=None
    )
    source_language: str | None = option(
        "a code such as it, for the tokeniser; by default the file's suffix, or else en", default=None
    )
    target_language: str | None = option("likewise, for the target side", default=None)
    align_lowercase: bool = option("align the words without their case", default=True)
    symmetrize: Names = option(
        f"{', '.join(SYMMETRISATIONS)}; or pool several, [A,B]",
        default="grow-diag-final-and",
        check=one_of(SYMMETRISATIONS),
    )
    phrase_length: int = option("the most words on either side", default=7, check=between(1, LONGEST_PHRASE))
    single_words: bool = option("add the direct alignment's links as phrases of one word", default=True)
    lexical: str = option(
        "a phrase's lexical scores: links, as in Moses, or model1",
        default="links",
        check=one_of(("links", "model1")),
    )
    reordering: bool = option("lexicalised reordering of phrases, msd-bidirectional-fe", default=True)
    table_per_corpus: bool = option("a phrase table for each file of train.source", default=False)
    combine: str = option(
        "as alternatives, several tables each offer their own pairs; in an intersection, all score each pair",
        default="alternatives",
        check=one_of(("alternatives", "intersection")),
    )
    order: int = option("of the target language model", default=4, check=between(1, LONGEST_ORDER))
    tuple_order: int = option("of the model over tuples", default=3, check=between(1, LONGEST_ORDER))
    distortion_limit: int = redeclared(Limits, "distortion_limit", default=14)
    iterations: int = option(
        "the most rounds of tuning and decoding again; 0 keeps the starting weights",
        default=15,
        check=between(0, _MOST_ITERATIONS),
    )
    tuning_hypotheses: int = option(
        "for each dev sentence in each round", default=200, check=between(2, MOST_HYPOTHESES)
    )

    def settings(self, kind: str | None = None) -> dict[str, Any]:
        """All of them, or those that matter to one kind of system."""
        idle = {None: (), "phrase": ("tuple_order",), "tuple": _FOR_PHRASES}[kind]
        return {
            field.name: getattr(self, field.name) for field in fields(SystemRecipe) if field.name not in idle
        }

    @property
    def heuristics(self) -> list[str]:
        return list(dict.fromkeys(listed(self.symmetrize)))

    def limits(self) -> Limits:
        return Limits.from_options(self)

    def tokenizers(self, source: str, target: str) -> "tuple[Tokenizer, Tokenizer]":
        """For these languages, unless the recipe names others."""
        from rescoring.translation.tokens import Tokenizer

        return (
            Tokenizer(self.tokenize, self.source_language or source, self.lowercase, self.characters),
            Tokenizer(self.tokenize, self.target_language or target, self.lowercase, self.characters),
        )


def language_of(path: FilePath) -> str:
    """As in train.it or train.it.gz."""
    suffixes = [suffix[1:] for suffix in Path(path).suffixes if suffix not in COMPRESSIONS]
    codes = [code for code in suffixes if len(code) == 2 and code.isascii() and code.isalpha()]
    return codes[-1].lower() if codes else "en"

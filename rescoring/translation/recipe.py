"""The settings of a system. conf/shared/system.yaml has the defaults, and explains each."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import yaml

from cslm.disk.files import COMPRESSIONS, FilePath
from cslm.errors import check_choice, check_range
from cslm.training.recipe import CONF, LONGEST_ORDER
from rescoring.translation.limits import LONGEST_PHRASE, MOST_HYPOTHESES, Limits

if TYPE_CHECKING:
    from rescoring.translation.tokens import Tokenizer

KINDS = ("phrase", "tuple")
SYMMETRISATIONS = ("intersection", "union", "grow-diag", "grow-diag-final", "grow-diag-final-and")

_MOST_ITERATIONS = 1000
_FOR_PHRASES = ("phrase_length", "single_words", "lexical", "reordering", "table_per_corpus", "combine")


@dataclass
class SystemRecipe:
    tokenize: str
    lowercase: bool
    characters: bool | None
    source_language: str | None
    target_language: str | None
    align_lowercase: bool
    symmetrize: Annotated[Any, "names"]  # one or a list, for which OmegaConf has no type
    phrase_length: int
    single_words: bool
    lexical: str
    reordering: bool
    table_per_corpus: bool
    combine: str
    order: int
    tuple_order: int
    stack: int
    table_limit: int
    distortion_limit: int
    jump_limit: int
    iterations: int
    tuning_hypotheses: int

    @classmethod
    def usual(cls, **changes: Any) -> Self:
        return cls(**yaml.safe_load((CONF / "shared" / "system.yaml").read_bytes()) | changes)

    def settings(self, kind: str | None = None) -> dict[str, Any]:
        """All of them, or those that matter to one kind of system."""
        idle = {None: (), "phrase": ("tuple_order",), "tuple": _FOR_PHRASES}[kind]
        return {
            field.name: getattr(self, field.name) for field in fields(SystemRecipe) if field.name not in idle
        }

    def check(self) -> None:
        for heuristic in self.heuristics or ["[]"]:
            check_choice("symmetrize", heuristic, SYMMETRISATIONS)
        check_choice("lexical", self.lexical, ("links", "model1"))
        check_choice("combine", self.combine, ("alternatives", "intersection"))
        check_range("phrase_length", self.phrase_length, 1, LONGEST_PHRASE)
        check_range("order", self.order, 1, LONGEST_ORDER)
        check_range("tuple_order", self.tuple_order, 1, LONGEST_ORDER)
        check_range("iterations", self.iterations, 0, _MOST_ITERATIONS)
        check_range("tuning_hypotheses", self.tuning_hypotheses, 2, MOST_HYPOTHESES)
        self.limits()

    @property
    def heuristics(self) -> list[str]:
        names = self.symmetrize if isinstance(self.symmetrize, list | tuple) else [self.symmetrize]
        return list(dict.fromkeys(map(str, names)))

    def limits(self) -> Limits:
        return Limits(self.stack, self.table_limit, self.distortion_limit, self.jump_limit)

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

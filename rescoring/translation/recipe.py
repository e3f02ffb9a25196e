"""The options of a translation system. `--help` imports them, so this module imports nothing heavy."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from cslm.disk.files import COMPRESSIONS, FilePath, Files
from cslm.errors import InputError
from cslm.options import Corpora, IdOptions, Sentences
from cslm.runtime.options import IdleKeys, Names, between, listed, one_of, option, redeclared
from cslm.training.recipe import LONGEST_ORDER
from rescoring.translation.limits import LARGEST_STACK, LONGEST_PHRASE, MOST_HYPOTHESES, Limits

if TYPE_CHECKING:
    from rescoring.translation.tokens import Tokenizer

SYSTEM_KINDS = ("phrase", "tuple")
SYMMETRISATIONS = ("intersection", "union", "grow-diag", "grow-diag-final", "grow-diag-final-and")

_MOST_ITERATIONS = 1000
_FOR_PHRASES = ("phrase_length", "single_words", "lexical", "reordering", "table_per_corpus", "combine")
_FOR_TUPLES = ("tuple_order",)


class SystemRecipe(Limits):
    """How a translation system is trained, and how far its search looks."""

    tokenize: str = option(
        "the tokeniser: moses; or none, for text that is tokenised already", default="moses"
    )
    lowercase: bool = option("lower-case both sides, and so the output", default=False)
    characters: bool | None = option(
        "split Japanese, Thai and the like into characters; by default, if they lack spaces", default=None
    )
    source_language: str | None = option(
        "the source's language for the tokeniser, such as it; by default, the file's suffix, or else en",
        default=None,
    )
    target_language: str | None = option(
        "the target's language for the tokeniser; by default, the file's suffix, or else en", default=None
    )
    align_lowercase: bool = option("ignore case in word alignment", default=True)
    symmetrize: Names = option(
        f"how the two word alignments are merged: {', '.join(SYMMETRISATIONS)}; or pool several, [A,B]",
        default="grow-diag-final-and",
        check=one_of(SYMMETRISATIONS),
    )
    phrase_length: int = option(
        "the most words on either side of a phrase pair", default=7, check=between(1, LONGEST_PHRASE)
    )
    single_words: bool = option("add the direct alignment's links as phrases of one word", default=True)
    lexical: str = option(
        "a phrase's lexical scores: links, as in Moses, or model1",
        default="links",
        check=one_of(("links", "model1")),
    )
    reordering: bool = option(
        "train a lexicalised reordering model, Moses's msd-bidirectional-fe", default=True
    )
    table_per_corpus: bool = option("make a phrase table for each file of train.source", default=False)
    combine: str = option(
        "how phrase tables combine: as alternatives, each offers its own pairs; in an intersection, all "
        "score each pair",
        default="alternatives",
        check=one_of(("alternatives", "intersection")),
    )
    order: int = option(
        "the n-gram order of the target language model", default=4, check=between(1, LONGEST_ORDER)
    )
    tuple_order: int = option(
        "the n-gram order of a tuple system's translation model", default=3, check=between(1, LONGEST_ORDER)
    )
    distortion_limit: int | None = redeclared(  # type: ignore[assignment]
        Limits, "distortion_limit", default=None, note="; by default 4 to 14, from the word alignments"
    )
    iterations: int | None = option(
        "the most rounds of tuning; 0 keeps the first weights; by default 15, or down to 7 for a large dev",
        default=None,
        check=between(0, _MOST_ITERATIONS),
    )
    tuning_hypotheses: int | None = option(
        "the n-best size in each round of tuning; by default 200, or down to 50 for a large dev",
        default=None,
        check=between(2, MOST_HYPOTHESES),
    )
    tuning_stack: int | None = option(
        "the stack size in each round of tuning; by default stack=, or down to 50 for a large dev",
        default=None,
        check=between(1, LARGEST_STACK),
    )

    def settings(self, kind: str) -> dict[str, Any]:
        """The recipe's keys that matter to this kind of system, and their values."""
        unused = _FOR_PHRASES if kind == "tuple" else _FOR_TUPLES
        return {key.name: getattr(self, key.name) for key in fields(SystemRecipe) if key.name not in unused}

    @property
    def heuristics(self) -> list[str]:
        return list(dict.fromkeys(listed(self.symmetrize)))

    def tokenizers(self, source: str, target: str) -> "tuple[Tokenizer, Tokenizer]":
        """The tokenisers of the two sides, for these languages unless the recipe names others."""
        from rescoring.translation.tokens import Tokenizer

        return (
            Tokenizer(self.tokenize, self.source_language or source, self.lowercase, self.characters),
            Tokenizer(self.tokenize, self.target_language or target, self.lowercase, self.characters),
        )


class SystemOptions(SystemRecipe, IdOptions):
    """A recipe, with the kind of system and all that it is made of beside its training bitext."""

    idle_keys: ClassVar[tuple[IdleKeys, ...]] = (
        IdleKeys(_FOR_PHRASES, lambda options: options.kind == "tuple", "a tuple system has no phrases"),
        IdleKeys(_FOR_TUPLES, lambda options: options.kind == "phrase", "a phrase system has no tuples"),
    )

    kind: str = option(
        "phrase for a phrase-based system, or tuple for an n-gram model of bilingual units",
        default="phrase",
        check=one_of(SYSTEM_KINDS),
    )
    train_alignment: Files | None = option(
        "your own word alignment, a line of i-j links for each sentence pair; needs tokenize=none",
        default=None,
    )
    train_tags: Files | None = option(
        "for kind=tuple, a part-of-speech tag for each target word; needs tokenize=none", default=None
    )
    added_source: Sentences | None = option(
        "more source sentences to train on, which count once for each file of added.refs", default=None
    )
    added_refs: Corpora | None = option(
        "the translations of added.source, a file for each, [A,B]", default=None
    )
    lm_text: Corpora | None = option("more target text for the system's own language model", default=None)
    extra_tables: Files | None = option("more phrase tables, in Moses's text form", default=None)
    extra_models: Files | None = option(
        "more language models: ARPA files, KenLM binaries or model folders", default=None
    )
    word_maps: Files | None = option(
        'for each of the first extra_models, a file that respells words for it, in lines such as "Paris '
        'paris"',
        default=None,
    )
    lowercase_models: Files | None = option(
        "more language models, which are shown the output in lower case", default=None
    )
    allow_unknown: bool = option(
        "take an extra model even if it knows almost none of the target words", default=False
    )
    keep_references: bool = option(
        "learn from dev's sentences even if the training text holds most of them", default=False
    )
    respell: bool = option(
        "match dev's source to the system's case and tokenisation, and the system to extra_models",
        default=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_both_or_neither("added")
        if len(word_maps := listed(self.word_maps)) > len(listed(self.extra_models)):
            raise InputError(f"{word_maps[-1]}: is a word map for no model; give one of extra_models= for it")
        if self.kind == "tuple" and self.extra_tables:
            raise InputError("extra_tables= holds phrases, which a tuple system cannot use; give kind=phrase")
        if self.kind == "phrase" and self.train_tags:
            raise InputError("train.tags= serves only to cut tuples; give kind=tuple, or leave it out")

    def check_both_or_neither(self, group: str) -> None:
        if bool(listed(self.value_of(f"{group}.source"))) != bool(listed(self.value_of(f"{group}.refs"))):
            raise InputError(f"{group}.source= and {group}.refs= go together; give both, or neither")


def language_of(path: FilePath) -> str:
    """The two-letter code among a file's suffixes, as in train.it or train.it.gz, or else "en"."""
    suffixes = [suffix[1:] for suffix in Path(path).suffixes if suffix not in COMPRESSIONS]
    codes = [code for code in suffixes if len(code) == 2 and code.isascii() and code.isalpha()]
    return codes[-1].lower() if codes else "en"

"""What counts as the same word: the tokeniser, case, punctuation, and the marks of other tools."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any, Self

from cslm.errors import InputError, check_choice
from cslm.options import IdOptions
from cslm.runtime.options import Options, one_of, option

RESAMPLES = 1000  # of the sentences, for intervals and p-values

WHISPER = "whisper"  # stands for whichever of the next three suits the references' language
WHISPER_ENGLISH, WHISPER_BASIC, WHISPER_MARKS = "whisper_english", "whisper_basic", "whisper_marks"
NORMALIZERS = (WHISPER, WHISPER_ENGLISH, WHISPER_BASIC, WHISPER_MARKS, "none")

_ESCAPED_PUNCTUATION = re.compile("&(?:apos|quot|amp|#91|#93);")  # as Moses's tokeniser writes it


class IgnoringOptions(Options):
    """The options of every comparison with references."""

    ignore_case: bool | None = option(
        "compare with the references in lower case; by default, if one side is all in one case", default=None
    )
    ignore_punctuation: bool | None = option(
        "compare with the references without punctuation; by default, if one side has none", default=None
    )


class ComparingOptions(IgnoringOptions):
    """The options for comparing users' own files, which another tool may have tokenised or marked."""

    normalize: str = option(
        "whisper compares texts after Whisper's normaliser, so that forty equals 40; outputs do not change",
        default="none",
        check=one_of(NORMALIZERS),
    )
    characters: bool | None = option(
        "in WER, count each character of Chinese and other scripts without spaces as a word", default=None
    )
    tokenize: str | None = option(
        "a sacrebleu tokeniser for hypotheses and references, or none; by default, 13a for raw text",
        default=None,
    )
    join_subwords: bool | None = option(
        "compare in whole words, without @@, ▁ and ##; by default, if either side has pieces", default=None
    )
    unescape: bool | None = option(
        "undo Moses's escapes, such as &apos;; by default, if only one side has them", default=None
    )
    ignore_noise: bool | None = option(
        "leave out tags such as <sil> and [noise]; by default, if there are any", default=None
    )
    ignore_spaces: bool | None = option(
        "leave spaces out of CER; by default, for scripts without spaces, such as Chinese", default=None
    )
    alternations: bool | None = option(
        "read sclite's { a / b } and (uh) in the references; by default, if there are any", default=None
    )


class UndecodedOptions(IdOptions):
    """The keys that say how references are joined to hypotheses, and what becomes of those left over."""

    ignore_undecoded: bool = option(
        "leave out a reference that has no hypothesis, instead of counting its words as deleted",
        default=False,
    )


class ReferenceOptions(UndecodedOptions):
    """How references are matched with the sentences of a list."""

    check_references: bool = option("refuse references that seem to be of other sentences", default=True)


class Conventions(ComparingOptions):
    """How words are compared. `settle` fills in the options that are None; until then they count as off."""

    # No key sets the rest: they are details of what `settle` decides.
    detokenize: bool = False
    keeps_word_punctuation: bool = False  # so ignoring punctuation leaves "it's" different from "its"
    of_error_rates: "Conventions | None" = None  # where the field counts errors in other words than BLEU's

    @classmethod
    def of_record(cls, record: Mapping[str, Any]) -> Self:
        """The conventions that `dataclasses.asdict` made this `record` of."""
        inner = record.get("of_error_rates")
        return cls(**{**record, "of_error_rates": inner and cls.of_record(inner)})

    @property
    def normalizes(self) -> bool:
        return self.normalize != "none"

    @property
    def is_caseless(self) -> bool:
        """Whether case makes no difference. Whisper's normalisers all write lower case."""
        return bool(self.ignore_case) or self.normalizes

    def signature_fields(self) -> list[str]:
        """The fields that a signature needs beyond sacrebleu's own."""
        applying = {
            f"norm:{self.normalize}": self.normalizes,
            "punct:ignored-around-words" if self.keeps_word_punctuation else "punct:ignored": (
                self.ignore_punctuation
            ),
            "subwords:joined": self.join_subwords,
            "escapes:undone": self.unescape,
            "detok:yes": self.detokenize,
            "noise:ignored": self.ignore_noise,
            "alternations:sclite": self.alternations,
        }
        return [field for field, applies in applying.items() if applies]


EXACT = Conventions()


def tokenizer_named(name: str) -> Callable[[str], str]:
    """sacrebleu's tokeniser of that name, as a function of a sentence."""
    from sacrebleu.metrics.bleu import BLEU

    check_choice("tokenize", name, BLEU.TOKENIZERS)
    try:
        return BLEU(tokenize=name).tokenizer
    except (ImportError, RuntimeError, OSError) as error:  # it lacks a package, or cannot fetch its model
        reason = " ".join(str(error).split())
        raise InputError(f"the tokeniser {name} cannot be loaded ({reason}); or choose another") from None


def without_punctuation(word: str) -> str:
    """The word without punctuation, even inside it, as in jiwer: unsegmented Chinese has it there."""
    characters = _ESCAPED_PUNCTUATION.sub("", word)
    return "".join(character for character in characters if unicodedata.category(character)[0] != "P")

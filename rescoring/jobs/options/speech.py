"""The options of the jobs that prepare a recogniser's output for translation, or for reading."""

from collections.abc import Sequence

from cslm.disk.files import FilePath, Files
from cslm.errors import InputError
from cslm.options import Corpora, IdOptions, JobOptions, LoadOptions, Model, ReferenceSets, Sentences
from cslm.runtime.options import IdleKeys, between, option, redeclared
from cslm.text.units import SpellingOptions
from cslm.training.recipe import LONGEST_ORDER
from rescoring.metrics.conventions import ComparingOptions, ReferenceOptions
from rescoring.speech.options import STRONG_MARKS, WEAK_MARKS, LatticeOptions

_LONGEST_WEB_ORDER = 9


class ConfusionOptions(LatticeOptions, ComparingOptions, ReferenceOptions, JobOptions):
    input: Sentences = option(
        "lattices, a folder of lattices or meshes, confusion networks or an n-best list", kw_only=False
    )
    out: FilePath | None = option(
        "the confusion networks, in Moses's format; any ids go beside them, in OUT.ids",
        default=None,
        kw_only=False,
    )
    consensus: FilePath | None = option(
        "a file for the likeliest words of each confusion network", default=None
    )
    refs: ReferenceSets | None = option("transcripts, for error rates; or several files, [A,B]", default=None)


class RestoringOptions(LoadOptions, IdOptions, JobOptions):
    """What `punctuate` and `recase` share."""

    idle_keys = (
        IdleKeys(["order"], lambda options: not options.train_text, "model= has an order of its own"),
    )

    model: Model | None = option("a model folder, an ARPA file or a KenLM binary", default=None)
    train_text: Corpora | None = option(
        "text to estimate a back-off model from, instead of model=; or several files, [A,B]", default=None
    )
    order: int = option(
        "the n-gram order of the model that is estimated from train.text",
        default=4,
        check=between(1, LONGEST_ORDER),
    )
    tokenize: str | None = option(
        "moses splits the text into words and joins the output; none splits nothing; by default, the models "
        "see split words, and the output keeps the input's",
        default=None,
    )
    language: str = option("the text's language, for tokenize=moses", default="en")
    respell: bool = option(
        "show the model words in its own case and tokenisation; refuse a text that it hardly knows",
        default=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.model is None) == (self.train_text is None):
            raise InputError("give one of model= and train.text=, the text to estimate a model from")


class PunctuateOptions(RestoringOptions, LatticeOptions, SpellingOptions):
    input: Sentences = option("text, lattices or confusion networks", kw_only=False)
    out: FilePath = option("a file for the marked text or confusion networks", kw_only=False)
    networks: bool | None = option(
        "write confusion networks with all the likely marks, not text; by default, unless the input is text",
        default=None,
    )
    strong: Sequence[str] | str = option(
        "the marks that end a sentence, which are placed first; a character each", default=STRONG_MARKS
    )
    weak: Sequence[str] | str = option(
        "the marks within a sentence, which are placed second; a character each", default=WEAK_MARKS
    )
    order: int = redeclared(RestoringOptions, "order", default=3)


class RecaseOptions(RestoringOptions):
    text: Sentences = option("one sentence a line", kw_only=False)
    out: FilePath = option("a file for the cased text", kw_only=False)


class WebModelOptions(IdOptions, JobOptions):
    counts: Files = option("Web 1T's folder, or files of 'words<TAB>count' lines, [A,B]", kw_only=False)
    text: Corpora = option("the task's tokenised text; or several files, [A,B]", kw_only=False)
    out: FilePath = option("the ARPA file to write", kw_only=False)
    order: int = option(
        "the order of the n-grams to read, and of the model", default=5, check=between(2, _LONGEST_WEB_ORDER)
    )
    bigram_share: float = option(
        "keep an n-gram if the text has all its words, and this share of its bigrams",
        default=0.75,
        check=between(0, 1),
    )
    lowercase: bool = option("fold the case of the counts and the text", default=False)
    corpus: FilePath | None = option(
        "a file for the text that is made from the kept n-grams, and that the model is estimated from",
        default=None,
    )

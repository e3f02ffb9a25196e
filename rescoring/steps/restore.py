"""Restoring what a recogniser leaves out: punctuation, and case."""

import logging
from collections.abc import Sequence
from functools import cache
from os import PathLike
from typing import Any

from cslm.arrays.strings import Strings
from cslm.backoff.kneser_ney import estimate
from cslm.disk.files import FilePath, Files, paths_of
from cslm.errors import InputError, check_range
from cslm.loading import load_word_model
from cslm.mismatch import warn_of_mismatch
from cslm.model import LanguageModel
from cslm.recipe import LONGEST_ORDER
from cslm.text import Text
from cslm.units import Units
from rescoring.figures import Figures
from rescoring.metrics.sentence_files import SentenceFile
from rescoring.speech.casing import Recaser
from rescoring.speech.formats import moses
from rescoring.speech.punctuation import STRONG, WEAK, punctuated
from rescoring.speech.reading import Hearing, networks_of_text
from rescoring.steps.confusion import write_sentences
from rescoring.translation.tokens import Tokenizer

_log = logging.getLogger(__name__)


def punctuate(
    input: FilePath,
    out: FilePath,
    *,
    model: LanguageModel | FilePath | None = None,
    train_text: Files | None = None,
    networks: bool | None = None,
    strong: Sequence[str] = STRONG,
    weak: Sequence[str] = WEAK,
    order: int = 3,
    tokenize: str = "none",
    language: str = "en",
    **hearing: Any,
) -> Figures:
    """Write text with its best marks, or with `networks` all the marks' posteriors; by default, as it came.

    Give a `model`, or punctuated `train_text` to estimate one from, whose case is then ignored.
    """
    settings, tokenizer = Hearing(**hearing), Tokenizer(tokenize, language)
    heard = settings.read(input)
    if isinstance(heard, Strings):
        ids, heard = _without_names(heard, input)
        plain = [
            each._replace(id=name)
            for each, name in zip(networks_of_text(_words(heard, tokenizer)), ids, strict=True)
        ]
    else:
        split = cache(tokenizer.split_word)
        plain = [settings.network(each).respelled(split) for each in heard]
    scorer = _model(model, train_text, tokenizer, order, Units(lowercase=True))
    warn_of_mismatch(scorer, Text.of(" ".join(network.consensus()) for network in plain), str(input))
    marked = punctuated(plain, scorer, settings.pruning(), strong, weak)
    best = [network.consensus() for network in marked]
    if not isinstance(heard, Strings) if networks is None else networks:
        moses.write(out, marked)
    else:
        write_sentences(
            out, [each.id for each in marked], [tokenizer.join(" ".join(words)) for words in best]
        )
    return {
        "sentences": len(best),
        "marks": sum(map(len, best)) - sum(len(each.consensus()) for each in plain),
    }


def recase(
    text: FilePath,
    out: FilePath,
    *,
    model: LanguageModel | FilePath | None = None,
    train_text: Files | None = None,
    order: int = 4,
    tokenize: str = "none",
    language: str = "en",
) -> Figures:
    """Write the text in its likeliest case. Give a `model`, or cased `train_text` to estimate one."""
    tokenizer = Tokenizer(tokenize, language)
    if not isinstance(lines := Hearing().read(text), Strings):
        raise InputError(
            f"{text}: holds lattices or networks, not text; recase their consensus or translation"
        )
    ids, lines = _without_names(lines, text)
    plain = list(_words(lines, tokenizer))
    cased = Recaser(_model(model, train_text, tokenizer, order, Units()))(plain)
    write_sentences(out, ids, list(map(tokenizer.join, cased)))
    pairs = zip(" ".join(plain).split(" "), " ".join(cased).split(" "), strict=True)
    return {"sentences": len(cased), "changed": sum(before != after for before, after in pairs)}


def _without_names(lines: Strings, path: FilePath) -> tuple[list[str], Strings]:
    """Each line's id, and its words."""
    file = SentenceFile(path, list(lines), len(lines))
    if not file.seems_named():
        return list(map(str, range(len(lines)))), lines
    named = file.by_name()
    _log.info("%s: its lines start with names, such as %s, which stay as they are", path, next(iter(named)))
    return list(named), Strings.of(named.values())


def _words(lines: Strings, tokenizer: Tokenizer) -> Text:
    """Without any <s> and </s> around them, which the tokeniser would take for words."""
    return tokenizer.text(Text.of(lines))


def _model(
    model: LanguageModel | FilePath | None,
    texts: Files | None,
    tokenizer: Tokenizer,
    order: int,
    units: Units,
) -> LanguageModel:
    if bool(model) == bool(texts):
        raise InputError("give one of model= and train.text=, the text to estimate a model from")
    if texts:
        check_range("order", order, 1, LONGEST_ORDER)
        parts = [_words(Strings.read_sentences(path), tokenizer).checked(path) for path in paths_of(texts)]
        return LanguageModel.of(estimate(units.applied(Text.join(parts)).compacted(), order), units)
    model = load_word_model(model) if isinstance(model, str | PathLike) else model
    if not isinstance(model, LanguageModel):
        raise InputError("the model predicts subwords; give a model of words, or text to estimate one from")
    if model.reads_source:
        raise InputError("the model reads a source, and there is none here; give a model of one language")
    return model

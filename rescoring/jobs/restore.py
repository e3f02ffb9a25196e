"""Restoring what a recogniser leaves out: punctuation, and case."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from os import PathLike
from typing import Any, NamedTuple

from cslm.backoff.kneser_ney import estimate
from cslm.disk.files import FilePath, Files, paths_of
from cslm.disk.guard import guarded
from cslm.errors import InputError, check_range
from cslm.mixture.model import LanguageModel
from cslm.runtime.decisions import announce, announced_on_success
from cslm.runtime.figures import Figures
from cslm.scorers.loading import load_word_model
from cslm.text.files import SentenceFile, read_sentences
from cslm.text.sentences import Text
from cslm.text.units import Units
from cslm.training.recipe import LONGEST_ORDER
from rescoring.jobs.confusion import write_sentences
from rescoring.speech.casing import Recaser, with_case_of
from rescoring.speech.formats import moses
from rescoring.speech.punctuation import STRONG, WEAK, marks_are_attached, punctuated
from rescoring.speech.reading import LatticeOptions, networks_of_text
from rescoring.speech.respelling import Respeller
from rescoring.translation.tokens import Tokenizer


class _Model(NamedTuple):
    model: LanguageModel
    tokenizer: Tokenizer  # for the input
    is_from_raw_text: bool = False  # which was tokenised, though no key said so


@guarded
@announced_on_success()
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
    tokenize: str | None = None,
    language: str = "en",
    respell: bool = True,
    **hearing: Any,
) -> Figures:
    """Write text with its best marks, or with `networks` all the marks' posteriors; by default, as it came.

    Give a `model`, or punctuated `train_text` to estimate one from, whose case is then ignored.
    """
    settings = LatticeOptions(**hearing)
    heard = settings.read(input)
    scorer, tokenizer, is_from_raw_text = _model(
        model, train_text, tokenize, language, order, Units(lowercase=True), settings.ids
    )
    if isinstance(heard, SentenceFile):
        plain = networks_of_text(_words(heard, tokenizer), heard.names())
    else:
        split = cache(tokenizer.split_word)
        plain = [settings.network(each).respelled(split) for each in heard]
    sentences = [" ".join(network.consensus()) for network in plain]
    spell = _speller(scorer, sentences, input, may_split=tokenize != "none") if respell else _as_written
    marked = punctuated(plain, scorer, settings.pruning(), strong, weak, spell)
    best = [network.consensus() for network in marked]
    if not isinstance(heard, SentenceFile) if networks is None else networks:
        moses.write(out, marked)
    else:
        lines = [tokenizer.join(" ".join(words)) for words in best]
        if tokenize is None and marks_are_attached(sentences, by_default=is_from_raw_text):
            loose_mark = re.compile(f" (?=[{re.escape(''.join([*strong, *weak]))}](?: |$))")
            lines = [loose_mark.sub("", line) for line in lines]
        write_sentences(out, [each.id for each in marked], lines)
    return {
        "sentences": len(best),
        "marks": sum(map(len, best)) - sum(len(each.consensus()) for each in plain),
    }


@guarded
@announced_on_success()
def recase(
    text: FilePath,
    out: FilePath,
    *,
    model: LanguageModel | FilePath | None = None,
    train_text: Files | None = None,
    order: int = 4,
    tokenize: str | None = None,
    language: str = "en",
    respell: bool = True,
    ids: bool | None = None,
) -> Figures:
    """Write the text in its likeliest case. Give a `model`, or cased `train_text` to estimate one."""
    if not isinstance(file := LatticeOptions(ids=ids).read(text), SentenceFile):
        raise InputError(
            f"{text}: holds lattices or networks, not text; recase their consensus or translation"
        )
    scorer, tokenizer, _ = _model(model, train_text, tokenize, language, order, Units(), ids)
    recaser, written = Recaser(scorer), list(_words(file, tokenizer))
    plain, in_capitals = written, re.sub("&#?\\w+;|<unk>", "", " ".join(written)).isupper()
    if respell and in_capitals:  # or each word that the model lacks would stay so
        announce(f"{text}: is all in capitals, so it is lower-cased first; respell=false keeps them")
        plain = list(map(str.lower, written))
    spell = (
        _speller(scorer, plain, text, may_split=tokenize != "none", any_case=True) if respell else _as_written
    )
    pieces = [" ".join(piece for word in line.split(" ") for piece in spell(word)) for line in plain]
    cased = list(map(with_case_of, recaser(pieces), plain))
    write_sentences(out, file.names(), list(map(tokenizer.join, cased)))
    pairs = zip(" ".join(written).split(" "), " ".join(cased).split(" "), strict=True)
    return {"sentences": len(cased), "changed": sum(before != after for before, after in pairs)}


def _words(file: SentenceFile, tokenizer: Tokenizer) -> Text:
    """Without any <s> and </s> around them, which the tokeniser would take for words."""
    return tokenizer.text(Text.of(file.texts))


def _as_written(word: str) -> list[str]:
    return [word]


def _speller(
    model: LanguageModel, sentences: list[str], path: FilePath, may_split: bool, any_case: bool = False
) -> Callable[[str], list[str]]:
    """The model's words for each of the text's. Only the model sees them."""
    own = str.lower if any_case else model.units.spelling
    known = map(own, model.mixture.vocabulary.words) if any_case else model.mixture.vocabulary.words
    respeller = Respeller(known, list(Text.of(sentences).respelled(own)), may_split)
    respeller.check(path, "model")
    if not respeller.cured_share:
        return _as_written
    announce(
        f"{path}: {respeller.finding('model')}, so it reads them in that way; respell=false turns this off"
    )
    return cache(lambda word: [word] if (pieces := respeller(own(word))) == [own(word)] else pieces)


def _model(
    model: LanguageModel | FilePath | None,
    texts: Files | None,
    tokenize: str | None,
    language: str,
    order: int,
    units: Units,
    has_ids: bool | None,
) -> _Model:
    if bool(model) == bool(texts):
        raise InputError("give one of model= and train.text=, the text to estimate a model from")
    tokenizer = Tokenizer(tokenize or "none", language)
    if texts:
        check_range("order", order, 1, LONGEST_ORDER)
        files = [read_sentences(path, has_ids=has_ids) for path in paths_of(texts)]
        lines = {file.path: list(file.texts) for file in files}
        raw = [path for path in lines if tokenize is None and marks_are_attached(lines[path])]
        for path in raw:
            announce(
                f"{path}: has marks attached to its words, so it is tokenised; tokenize=none turns this off"
            )
        splitter = (Tokenizer("moses", language) if raw else tokenizer).for_script_of(lines)
        text = Text.join([_words(file, splitter).checked(file.path) for file in files])
        estimated = LanguageModel.of(estimate(units.applied(text).compacted(), order), units)
        return _Model(estimated, tokenizer if raw else splitter, bool(raw))
    model = load_word_model(model) if isinstance(model, str | PathLike) else model
    if not isinstance(model, LanguageModel):
        raise InputError("the model predicts subwords; give a model of words, or text to estimate one from")
    if model.reads_source:
        raise InputError("the model reads a source, and there is none here; give a model of one language")
    return _Model(model, tokenizer)

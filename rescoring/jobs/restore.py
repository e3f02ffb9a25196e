"""Restoring what a recogniser leaves out: punctuation, and case."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from cslm.backoff.kneser_ney import estimate
from cslm.disk.files import FilePath, paths_of
from cslm.errors import InputError
from cslm.jobs.job import job
from cslm.mixture.model import LanguageModel
from cslm.runtime.decisions import announce, announced_on_success
from cslm.runtime.figures import Result
from cslm.scorers.loading import open_word_model
from cslm.text.files import SentenceFile, read_sentences
from cslm.text.sentences import Text
from cslm.text.units import Units
from rescoring.jobs.confusion import write_sentences
from rescoring.jobs.options.speech import PunctuateOptions, RecaseOptions, RestoringOptions
from rescoring.speech.casing import Recaser, with_case_of
from rescoring.speech.formats import moses
from rescoring.speech.punctuation import marks_are_attached, punctuated
from rescoring.speech.reading import UtteranceReader, networks_of_text
from rescoring.speech.respelling import Respeller
from rescoring.translation.tokens import Tokenizer


class _Model(NamedTuple):
    model: LanguageModel
    tokenizer: Tokenizer  # for the input
    is_from_raw_text: bool = False  # which was tokenised, though no key said so


class PunctuateResult(Result):
    sentences: int
    marks: int  # how many were added


class RecaseResult(Result):
    sentences: int
    changed: int  # words


@job(PunctuateOptions)
@announced_on_success()
def punctuate(options: PunctuateOptions) -> PunctuateResult:
    """Write text with its best marks, or with `networks` all the marks' posteriors; by default, as it came.

    Give a `model`, or punctuated `train_text` to estimate one from, whose case is then ignored.
    """
    reader, units = UtteranceReader.from_options(options), Units.from_options(options)
    if options.train_text and units.keys:
        raise InputError(f"{units.keys[0]} fits the text to a model=, and there is none; leave it out")
    heard = reader.read(options.input)
    scorer, tokenizer, is_from_raw_text = _model(
        options, Units(lowercase=True) if options.train_text else units
    )
    if isinstance(heard, SentenceFile):
        plain = networks_of_text(_words(heard, tokenizer), heard.names())
    else:
        split = cache(tokenizer.split_word)
        plain = [reader.network(each).respelled(split) for each in heard]
    sentences = [" ".join(network.consensus()) for network in plain]
    spell = (
        _speller(scorer, sentences, options.input, may_split=options.tokenize != "none")
        if options.respell
        else _as_written
    )
    marked = punctuated(plain, scorer, options, options.strong, options.weak, spell)
    best = [network.consensus() for network in marked]
    if not isinstance(heard, SentenceFile) if options.networks is None else options.networks:
        moses.write(options.out, marked)
    else:
        lines = [tokenizer.join(" ".join(words)) for words in best]
        if options.tokenize is None and marks_are_attached(sentences, by_default=is_from_raw_text):
            loose_mark = re.compile(f" (?=[{re.escape(''.join([*options.strong, *options.weak]))}](?: |$))")
            lines = [loose_mark.sub("", line) for line in lines]
        write_sentences(options.out, [each.id for each in marked], lines)
    marks = sum(map(len, best)) - sum(len(each.consensus()) for each in plain)
    return PunctuateResult({"sentences": len(best), "marks": marks})


@job(RecaseOptions)
@announced_on_success()
def recase(options: RecaseOptions) -> RecaseResult:
    """Write the text in its likeliest case. Give a `model`, or cased `train_text` to estimate one."""
    if not isinstance(file := UtteranceReader(ids=options.ids).read(options.text), SentenceFile):
        raise InputError(
            f"{options.text}: holds lattices or networks, not text; recase their consensus or translation"
        )
    scorer, tokenizer, _ = _model(options, Units())
    recaser, written = Recaser(scorer), list(_words(file, tokenizer))
    plain, in_capitals = written, re.sub("&#?\\w+;|<unk>", "", " ".join(written)).isupper()
    if options.respell and in_capitals:  # or each word that the model lacks would stay so
        announce(f"{options.text}: is all in capitals, so it is lower-cased first; respell=false keeps them")
        plain = list(map(str.lower, written))
    spell = (
        _speller(scorer, plain, options.text, may_split=options.tokenize != "none", any_case=True)
        if options.respell
        else _as_written
    )
    pieces = [" ".join(piece for word in line.split(" ") for piece in spell(word)) for line in plain]
    cased = list(map(with_case_of, recaser(pieces), plain))
    write_sentences(options.out, file.names(), list(map(tokenizer.join, cased)))
    pairs = zip(" ".join(written).split(" "), " ".join(cased).split(" "), strict=True)
    return RecaseResult({"sentences": len(cased), "changed": sum(before != after for before, after in pairs)})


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


def _model(options: RestoringOptions, units: Units) -> _Model:
    """The given model, or one that is estimated from `train_text`. It reads in these `units`."""
    tokenize, language = options.tokenize, options.language
    tokenizer = Tokenizer(tokenize or "none", language)
    if options.train_text:
        files = [read_sentences(path, has_ids=options.ids) for path in paths_of(options.train_text)]
        lines = {file.path: list(file.texts) for file in files}
        raw = [path for path in lines if tokenize is None and marks_are_attached(lines[path])]
        for path in raw:
            announce(
                f"{path}: has marks attached to its words, so it is tokenised; tokenize=none turns this off"
            )
        splitter = (Tokenizer("moses", language) if raw else tokenizer).for_script_of(lines)
        text = Text.join([_words(file, splitter).checked(file.path) for file in files])
        estimated = LanguageModel.of(estimate(units.applied(text).compacted(), options.order), units)
        return _Model(estimated, tokenizer if raw else splitter, bool(raw))
    model = open_word_model(options.model, options)
    if model.reads_source:
        raise InputError("the model reads a source, and there is none here; give a model of one language")
    return _Model(replace(model, units=model.units | units), tokenizer)

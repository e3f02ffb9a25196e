"""Reranking and tuning for programs that hold their hypotheses as strings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cslm.errors import InputError
from cslm.interfaces import SentenceScorer, note_unread_source
from cslm.runtime.decisions import announce_once
from cslm.runtime.options import listed
from cslm.runtime.signatures import takes
from cslm.scorers.loading import open_scorers
from cslm.text.matching import Say
from cslm.text.units import UnitOptions, Units
from rescoring.features.chosen import SourceSide
from rescoring.features.scoring import FeatureSettings
from rescoring.features.window_scorer import WindowScorer
from rescoring.hotwords.requests import of_request
from rescoring.hotwords.untuned import with_hot_words
from rescoring.jobs.options.serving import RerankStringsOptions, TuneStringsOptions
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.references import References, check_related
from rescoring.metrics.targets import tuning_metric
from rescoring.nbest.lists import NBest, word_counts
from rescoring.nbest.sentences import SCORE_LABEL, packed
from rescoring.reranking.one_list import OneList
from rescoring.reranking.requests import (
    Ranked,
    Requests,
    as_sentences,
    best_first,
    for_each_list,
    sources_by_id,
)
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.tuner import Tuner

_WORDS_THAT_SHOW_A_LANGUAGE = 3  # one short request may well be all names


@takes(RerankStringsOptions)
def rerank_strings(options: RerankStringsOptions) -> list[Ranked]:
    """Rerank one list, and return its hypotheses as `Ranked` items, best first."""
    (texts,), (scores,) = _texts_and_scores([options.hypotheses], [options.scores])
    one_list, models = OneList(texts, scores), open_scorers(options.model, options)
    units = _units(options, is_brief=one_list.most_words < _WORDS_THAT_SHOW_A_LANGUAGE)
    say = _saying_once(options, models)
    note_unread_source(options.source is not None, any(model.reads_source for model in models), say)
    one_list.add_models(models, units, options.source, say)
    if options.hotwords is None:
        return one_list.best_first(options.weights)
    nbest, weights = one_list.packed(options.weights)  # hot words add hypotheses, which need an `NBest`
    hotwords = {nbest.ids[0]: of_request(options.hotwords)}
    scored = with_hot_words(nbest, weights.scores(nbest), hotwords, weights)
    return best_first(*scored, enumerate(texts))[0]


@takes(TuneStringsOptions)
def tune_strings(options: TuneStringsOptions) -> dict[str, float]:
    """Tune on lists and their references, and return the weights by feature, for `rerank_strings`."""
    conventions = Conventions.from_options(options)
    metric_named(options.metric, conventions)  # so that a wrong name does not wait for the scoring
    refs = for_each_list(options.refs, "refs", options.lists)
    nbest = _scored(options)
    references = References.of([each] if isinstance(each, str) else each for each in refs)
    if options.check_references:
        check_related(nbest, references, "refs")
    tuner = Tuner(
        tuning_metric(options.metric, conventions, nbest, references), WeightSearch.from_options(options)
    )
    found = tuner.weights(nbest, references, None)
    return {name: weight + found.total * (name == SCORE_LABEL) for name, (weight,) in found.dense.items()}


def _scored(options: TuneStringsOptions) -> NBest:
    """The lists with the models' features."""
    lists, scores = _texts_and_scores(options.lists, options.scores)
    if not lists:
        raise InputError("there is no list; give at least one")
    nbest, by_id = packed(as_sentences(lists, scores)), sources_by_id(options.sources, lists)
    models = open_scorers(options.model, options)
    is_brief = len(lists) == 1 and word_counts(nbest.texts).max() < _WORDS_THAT_SHOW_A_LANGUAGE
    scoring = FeatureSettings(units=_units(options, is_brief))
    source = None if by_id is None else SourceSide(by_id, None)
    say = _saying_once(options, models)
    note_unread_source(source is not None, any(model.reads_source for model in models), say)
    return WindowScorer(models, scoring, source, say)(nbest)


def _texts_and_scores(lists: Any, scores: Any) -> tuple[list[Sequence[str]], list[Any]]:
    """Only a run weighs the first pass's features one by one, so here their total must stand for them."""
    requests = Requests.of(lists, scores)
    if any(own and total is None for own, total in zip(requests.features, requests.scores, strict=True)):
        raise InputError("the hypotheses have features but no score; give their total as 'score'")
    return requests.lists, requests.scores


def _units(options: UnitOptions, is_brief: bool) -> Units:
    """A brief list is scored even if the model knows none of its words."""
    units = Units.from_options(options)
    return replace(units, allow_unknown=True) if is_brief else units


def _saying_once(options: RerankStringsOptions | TuneStringsOptions, models: list[SentenceScorer]) -> Say:
    """A loaded model outlives the call, and remembers what has been said."""
    return partial(announce_once, next((each for each in models if each in listed(options.model)), options))

"""Reranking and tuning for programs that hold their hypotheses as strings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from string import digits
from typing import Any

from cslm.errors import InputError
from cslm.runtime.decisions import announce_once
from cslm.runtime.options import listed
from cslm.runtime.signatures import takes
from cslm.scorers.loading import open_scorers
from cslm.text.units import Units
from rescoring.features.chosen import SourceSide
from rescoring.features.language_models import label_stems
from rescoring.features.matching import WindowScorer
from rescoring.features.scoring import FeatureSettings
from rescoring.hotwords.requests import of_request
from rescoring.hotwords.untuned import with_hot_words
from rescoring.jobs.options.serving import RerankStringsOptions, TuneStringsOptions
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.references import References, check_related
from rescoring.metrics.targets import tuning_metric
from rescoring.nbest.lists import NBest
from rescoring.nbest.sentences import SCORE_LABEL, packed
from rescoring.reranking.requests import Ranked, as_sentences, best_first, for_each_list, sources_by_id
from rescoring.tuning.search import WeightSearch
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import Weights

_WORDS_THAT_SHOW_A_LANGUAGE = 3  # one short request may well be all names


@takes(RerankStringsOptions)
def rerank_strings(options: RerankStringsOptions) -> list[Ranked]:
    """Rerank one list, and return its hypotheses as `Ranked` items, best first."""
    scores, sources = (None if each is None else [each] for each in (options.scores, options.source))
    nbest, score_labels = _scored(options, [options.hypotheses], scores, sources)
    weights = options.weights
    if weights is None:
        weights = dict.fromkeys(score_labels, 1.0) | {SCORE_LABEL: float(scores is not None)}
    weights = dict.fromkeys(nbest.names, 0.0) | dict(weights)
    dense = Weights({name: (weight,) for name, weight in weights.items()})
    hotwords = {nbest.ids[0]: of_request(options.hotwords)}
    nbest, totals = with_hot_words(nbest, dense.scores(nbest), hotwords, dense)
    return best_first(nbest, totals, options.hypotheses)[0]


@takes(TuneStringsOptions)
def tune_strings(options: TuneStringsOptions) -> dict[str, float]:
    """Tune on lists and their references, and return the weights by feature, for `rerank_strings`."""
    conventions = Conventions.from_options(options)
    metric_named(options.metric, conventions)  # so that a wrong name does not wait for the scoring
    refs = for_each_list(options.refs, "refs", options.lists)
    nbest, _ = _scored(options, options.lists, options.scores, options.sources)
    references = References.of([each] if isinstance(each, str) else each for each in refs)
    if options.check_references:
        check_related(nbest, references, "refs")
    tuner = Tuner(
        tuning_metric(options.metric, conventions, nbest, references), WeightSearch.from_options(options)
    )
    found = tuner.weights(nbest, references, None)
    return {name: weight + found.total * (name == SCORE_LABEL) for name, (weight,) in found.dense.items()}


def _scored(
    options: RerankStringsOptions | TuneStringsOptions,
    lists: Sequence[Sequence[str]],
    scores: Any,
    sources: Any,
) -> tuple[NBest, list[str]]:
    """The lists with the models' features, and the labels of those that are scores."""
    if not len(lists):
        raise InputError("there is no list; give at least one")
    nbest, by_id = packed(as_sentences(lists, scores)), sources_by_id(sources, lists)
    models, units = open_scorers(options.model, options), Units.from_options(options)
    if len(lists) == 1 and max(len(text.split()) for text in lists[0]) < _WORDS_THAT_SHOW_A_LANGUAGE:
        units = replace(units, allow_unknown=True)
    # A loaded model outlives the call, and remembers what has been said.
    subject = next((model for model in models if model in listed(options.model)), options)
    source = None if by_id is None else SourceSide(by_id, None)
    scored = WindowScorer(models, FeatureSettings(units=units), source, partial(announce_once, subject))(
        nbest
    )
    stems = {label_stems(model)[0].rstrip(digits) for model in models}
    return scored, [name for name in scored.names if name not in nbest.names and name.rstrip(digits) in stems]

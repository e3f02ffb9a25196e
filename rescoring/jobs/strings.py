"""Reranking and tuning for programs that hold their hypotheses as strings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from cslm.errors import InputError
from cslm.options import Models
from cslm.runtime.decisions import announce, announce_once
from cslm.scorers.loading import USUAL_LOADING, open_scorers
from cslm.text.units import SWITCHES, Units
from rescoring.features.chosen import SourceSide
from rescoring.features.language_models import UNKNOWN_STEMS, with_language_models
from rescoring.features.matching import matched
from rescoring.features.scoring import Scoring
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import COMPARING_KEYS, Conventions
from rescoring.metrics.references import References, check_related
from rescoring.metrics.targets import tuning_metric
from rescoring.nbest.lists import NBest
from rescoring.nbest.sentences import SCORE, Sentence, packed
from rescoring.tuning.search import Search
from rescoring.tuning.tuner import Tuner
from rescoring.tuning.weights import DenseWeights, Weights

_WORDS_THAT_SHOW_A_LANGUAGE = 3  # one short request may well be all names


class Ranked(NamedTuple):
    text: str
    score: float
    place: int  # in the list as it was given
    features: dict[str, float]


def rerank_strings(
    hypotheses: Sequence[str],
    model: Models,
    *,
    scores: Sequence[float] | None = None,
    weights: Mapping[str, float] | None = None,
    source: str | None = None,
    **units: Any,
) -> list[Ranked]:
    """One list, best first. `scores` are the first pass's, and `units` are switches such as `lowercase`.

    A feature that `weights` leaves out weighs 0. Without any, the models' scores and `scores` are added up.
    """
    sources = None if source is None else [source]
    nbest = _scored([hypotheses], model, None if scores is None else [scores], sources, Units(**units))
    if not isinstance(weights, Mapping | None):
        raise InputError("weights: must map features to numbers, as the result of tune_strings does")
    if weights is None:
        names = [name for name in nbest.names if name.rstrip("0123456789") in UNKNOWN_STEMS]
        weights = dict.fromkeys(names, 1.0) | {SCORE: float(scores is not None)}
    dense: DenseWeights = {
        name: (weight,) for name, weight in (dict.fromkeys(nbest.names, 0.0) | dict(weights)).items()
    }
    totals = Weights(dense).scores(nbest)
    return [
        Ranked(
            hypotheses[row],
            float(totals[row]),
            row,
            dict(zip(nbest.names, nbest.features[row].tolist(), strict=True)),
        )
        for row in np.argsort(-totals, kind="stable").tolist()
    ]


def tune_strings(
    lists: Sequence[Sequence[str]],
    refs: Sequence[str | Sequence[str]],
    model: Models,
    *,
    scores: Sequence[Sequence[float]] | None = None,
    sources: Sequence[str] | None = None,
    metric: str | None = None,
    method: str = "mert",
    restarts: int = 20,
    stabilize: bool = True,
    check_references: bool = True,
    seed: int = 0,
    threads: int | None = None,
    **switches: Any,
) -> dict[str, float]:
    """Weights for `rerank_strings`, from lists and a reference, or several, for each.

    `switches` are those of a model's words, such as `lowercase`, and of the metrics, such as `ignore_case`.
    """
    conventions = Conventions(**{key: value for key, value in switches.items() if key in COMPARING_KEYS})
    only_of_metrics = set(COMPARING_KEYS) - set(SWITCHES)
    chosen = Units(**{key: value for key, value in switches.items() if key not in only_of_metrics})
    search = Search(method=method, restarts=restarts, seed=seed, threads=threads, stabilize=stabilize)
    metric_named(metric, conventions)  # so that a wrong name does not wait for the scoring
    _check_count(refs, "references", lists)
    nbest = _scored(lists, model, scores, sources, chosen)
    references = References.of([each] if isinstance(each, str) else each for each in refs)
    if check_references:
        check_related(nbest, references, "refs")
    tuner = Tuner(tuning_metric(metric, conventions, nbest, references), search)
    found = tuner.weights(nbest, references, None)
    return {name: weight + found.total * (name == SCORE) for name, (weight,) in found.dense.items()}


def _scored(
    lists: Sequence[Sequence[str]],
    model: Models,
    scores: Sequence[Sequence[float]] | None,
    sources: Sequence[str] | None,
    units: Units,
) -> NBest:
    if not len(lists) or any(
        isinstance(texts, str) or not all(isinstance(text, str) for text in texts) for texts in lists
    ):
        raise InputError("each list must be a sequence of strings, and there must be at least one")
    _check_count(scores, "lists of scores", lists)
    _check_count(sources, "sources", lists)
    for texts, own in zip(lists, () if scores is None else scores, strict=False):
        if len(own) != len(texts):
            raise InputError(f"there are {len(own)} scores for {len(texts)} hypotheses; give one for each")
    nbest = packed(
        Sentence(
            "the lists",
            str(number),
            [text.encode() for text in texts],
            None if scores is None else scores[number],
        )
        for number, texts in enumerate(lists)
    )
    by_id = None if sources is None else dict(zip(map(str, count()), sources, strict=False))
    models, source = open_scorers(model, USUAL_LOADING), None if by_id is None else SourceSide(by_id, None)
    if len(lists) == 1 and max(len(text.split()) for text in lists[0]) < _WORDS_THAT_SHOW_A_LANGUAGE:
        units = replace(units, allow_unknown=True)
    say = partial(announce_once, models[0]) if models else announce
    return with_language_models(
        nbest, models, matched(Scoring(units=units), nbest, models, source, say), by_id, say
    )


def _check_count(values: Sequence[object] | None, noun: str, lists: Sequence[object]) -> None:
    if values is not None and len(values) != len(lists):
        raise InputError(f"there are {len(values)} {noun} for {len(lists)} lists; give one for each")

"""Serving a run: its models and weights are loaded once, and then rerank one request after another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from cslm.errors import InputError
from cslm.interfaces import note_unread_source
from cslm.runtime.decisions import announce_once
from cslm.runtime.signatures import takes
from cslm.text.units import Units
from rescoring.features.cascade import PENALTY
from rescoring.features.chosen import SourceSide
from rescoring.features.earlier import Earlier
from rescoring.features.language_models import TUPLE_STEM, stem_of
from rescoring.features.window_scorer import WindowScorer
from rescoring.hotwords.lists import HOT_WORDS, HotWordProposer
from rescoring.hotwords.matching import HotWords
from rescoring.hotwords.reading import read_hotwords
from rescoring.hotwords.requests import of_request, of_requests
from rescoring.hotwords.runs import stored_hotwords
from rescoring.hotwords.untuned import hot_word_counts, with_hot_words
from rescoring.hotwords.utterances import HotWordsOfLists
from rescoring.jobs.options.serving import OpenRunOptions, RerankerOptions
from rescoring.nbest import order
from rescoring.nbest.formats.catalogue import format_named
from rescoring.nbest.formats.documents import encoded
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import proposed
from rescoring.nbest.sentences import packed
from rescoring.reranking.best import Ranking
from rescoring.reranking.requests import (
    TOTAL,
    Features,
    FirstPass,
    Hypothesis,
    Ranked,
    Requests,
    as_sentences,
    best_first,
    earlier_by_id,
    sources_by_id,
)
from rescoring.reranking.run_folder import StoredRun, first_pass_of, read_run


class Reranker:
    """Chooses among new hypotheses as a run chose among its test lists. Make one with `Reranker.load`.

    Threads may share it. No request changes it, so each answer depends on that request's list alone.
    """

    def __init__(self, run: StoredRun, options: OpenRunOptions, hotwords: HotWords | None = None) -> None:
        self._run = run = _with_keys(run, options)
        self._hotwords = stored_hotwords(run.folder) if hotwords is None else hotwords
        self._models = run.open_models(options.model, options)
        self._scoring, self._test_scoring = run.scorings(self._models, Units.from_options(options))
        self.reads_source = bool(run.lexicon) or any(model.reads_source for model in self._models)
        self.context = self._scoring.context  # how many earlier sentences it reads

    @staticmethod
    @takes(RerankerOptions)
    def load(options: RerankerOptions) -> "Reranker":
        """Open the models and weights of a run, and return a `Reranker` that is ready for requests."""
        hotwords = None if options.hotwords is None else read_hotwords(options.hotwords).only_list()
        reranker = Reranker(read_run(Path(options.run)), options, hotwords)
        _ = reranker._needed  # an older run's files are read for this, which no request should await
        return reranker

    def rerank(
        self,
        hypotheses: Sequence[Hypothesis],
        scores: Sequence[float] | None = None,
        *,
        features: Features | None = None,
        source: str | None = None,
        tuples: Sequence[str] | None = None,
        hotwords: Any = None,
        context: Sequence[str] | None = None,
    ) -> list[Ranked]:
        """Rerank one list. A call that lacks something that the run's weights need is refused.

        Args:
            hypotheses: The texts, in the decoder's order. They are scored as a list's reader would give
                them, trimmed and on one line, and are returned as they were given. As in a run's lists,
                each may instead be a pair of its text and its score, or a dictionary as in JSON Lines.
            scores: The first pass's score of each, with the sign that it had in the run's lists.
            features: The first pass's features, under their labels in the run's dev.rescored: a mapping from
                each label to its values for all the hypotheses, or a mapping for each hypothesis.
            source: The sentence that they translate, for a source-aware model or Model 1.
            tuples: Each hypothesis's derivation, for a model of tuples.
            hotwords: Words or phrases to favour, in the place of the usual ones: a list of strings, or a
                mapping from strings to weights.
            context: For a run that was made with `context=N`: the earlier sentences of the same recording or
                document, oldest first, of which the last N are read. The run read the first pass's choices.
                Such a run needs it in every request, so give [] at the start of a recording.

        Returns:
            The hypotheses as `Ranked` items, best first. Ties go to the earlier one. Corrections
            and hot words add hypotheses, which have `edits` and no `place`. A run that was made with
            `hypotheses=N` leaves out all but the first pass's best N.
        """
        given = {
            "scores": scores,
            "features": features,
            "sources": source,
            "tuples": tuples,
            "contexts": context,
        }
        as_lists: dict[str, Any] = {key: [value] for key, value in given.items() if value is not None}
        return self.rerank_many([hypotheses], **as_lists, hotwords=[of_request(hotwords, self._hotwords)])[0]

    def rerank_many(
        self,
        lists: Sequence[Sequence[Hypothesis]],
        scores: Sequence[Sequence[float]] | None = None,
        *,
        features: Sequence[Features] | None = None,
        sources: Sequence[str] | None = None,
        tuples: Sequence[Sequence[str]] | None = None,
        hotwords: Any = None,
        contexts: Sequence[Sequence[str]] | None = None,
    ) -> list[list[Ranked]]:
        """Rerank many lists in one batch. Each argument and the result hold `rerank`'s for each list.

        The `hotwords` may also be one list for all.
        """
        requests = Requests.of(lists, scores, features, tuples)
        by_id, sentences = of_requests(hotwords, requests.lists, self._hotwords), []
        checked = as_sentences(requests.lists, requests.scores, requests.tuples)
        for texts, sentence, own_features in zip(requests.lists, checked, requests.features, strict=True):
            if sentence.texts:
                self._check_has_all(own_features, sources, sentence.tuples or None)
                as_read = sentence._replace(texts=encoded(texts))
                sentences.append(self._first_pass.completed(as_read, own_features, self._needed))
        if not sentences:
            return [[] for _ in lists]
        source, say = self._source_side(sources_by_id(sources, lists)), partial(announce_once, self)
        note_unread_source(bool(source), self.reads_source, say)
        # A few sentences cannot show how a decoder spells, so the switches are the run's own.
        with_features = WindowScorer(
            self._models,
            self._test_scoring,
            source,
            say,
            is_settled=True,
            earlier=earlier_by_id(contexts, lists, self.context),
            cascade=self._run.settings.cascade,
        )
        nbest = order.ranked(packed(sentences), self._run.settings.reading)
        given: Iterable[tuple[int, str]] = chain(*map(enumerate, requests.lists))
        if depth := self._run.settings.reading.hypotheses:
            is_kept = nbest.is_among_best(depth)
            nbest, given = nbest.only(is_kept), compress(given, is_kept)
        ranked = iter(best_first(*self._scored(nbest, with_features, by_id), given))
        return [next(ranked) if len(texts) else [] for texts in lists]

    def ranking_of_windows(
        self,
        sources: Mapping[str, str] | None,
        hotwords: HotWordsOfLists | None = None,
        earlier: Earlier | None = None,
    ) -> Ranking:
        """For one file, with its `sources` by id. A file is long enough to settle open switches anew."""
        with_features = WindowScorer(
            self._models,
            self._scoring,
            self._source_side(sources),
            earlier=earlier,
            cascade=self._run.settings.cascade,
        )

        def ranking(window: NBest) -> tuple[NBest, np.ndarray]:
            if not with_features.is_settled:
                with_features.settle(window)
            by_id = hotwords(window.ids) if hotwords else dict.fromkeys(window.ids, self._hotwords)
            return self._scored(window, with_features, by_id)

        return ranking

    def _scored(
        self, nbest: NBest, with_features: WindowScorer, hotwords: Mapping[str, HotWords]
    ) -> tuple[NBest, np.ndarray]:
        """The lists with all that the run adds to them, and their scores."""
        weights, nbest = self._run.weights, proposed(nbest, self._run.corrections)
        if HOT_WORDS in weights.dense:
            nbest = with_features(HotWordProposer(hotwords)(nbest))
            return nbest, weights.scores_even_if_tied(nbest)
        nbest = replace(with_features, later_bonus=partial(hot_word_counts, by_id=hotwords))(nbest)
        return with_hot_words(nbest, weights.scores_even_if_tied(nbest), hotwords, weights)

    def _source_side(self, sources: Mapping[str, str] | None) -> SourceSide | None:
        return None if sources is None else SourceSide(sources, self._run.lexicon)

    def _check_has_all(self, features: object, sources: object, tuples: object) -> None:
        if features is None and any(self._run.weights.sparse.values()):
            raise InputError("the run weighs the first pass's sparse features; give them as features=")
        if sources is None and self.reads_source:
            raise InputError("the run reads the source sentence; give it as source=, or several as sources=")
        if tuples is None and TUPLE_STEM in map(stem_of, self._models):
            raise InputError("the run has a model of tuples; give each hypothesis's derivation as tuples=")

    @cached_property
    def _first_pass(self) -> FirstPass:
        return self._run.first_pass or first_pass_of(self._run.folder, self._run.settings.reading)

    @cached_property
    def _needed(self) -> set[str]:
        """The first-pass features, and the total, on which a ranking depends."""
        weights, reading = self._run.weights, self._run.settings.reading
        cheap = self._run.settings.cascade.weights if self._run.settings.cascade else weights
        tables = (
            weights.dense,
            cheap.dense,
            weights.hidden_penalty.first_pass if weights.hidden_penalty else {},
        )
        needed = {name for table in tables for name, row in table.items() if any(row)}
        proposes = self._run.corrections or HOT_WORDS in weights.dense  # for the hypotheses that lead
        weighs_total = weights.total or cheap.total or weights.hidden_penalty
        if weighs_total or self._scoring.features or proposes or reading.hypotheses:
            parts = format_named(reading.format).total_parts if reading.format else frozenset()
            needed |= parts.intersection(self._first_pass.widths) or {TOTAL}
        return needed if self._run.settings.cascade else needed - {self._scoring.replace}


def _with_keys(run: StoredRun, options: OpenRunOptions) -> StoredRun:
    """The run with the context and the cascade that the keys ask for."""
    settings, weights = run.settings, run.weights
    for key, stored in {"context": settings.scoring.context, "cascade": settings.cascade}.items():
        if getattr(options, key) and not stored:
            raise InputError(f"{key}=: {run.folder} was tuned without that; give the key to `cslm run`")
    if options.context is not None:
        settings = settings._replace(scoring=replace(settings.scoring, context=options.context))
    if options.cascade is False:
        settings = settings._replace(cascade=None)
        weights = replace(
            weights, dense={name: row for name, row in weights.dense.items() if name != PENALTY}
        )
    return run._replace(settings=settings, weights=weights)

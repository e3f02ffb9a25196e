"""Choosing each sentence's best hypothesis, one window at a time."""

from itertools import chain, repeat
from pathlib import Path

import numpy as np

from cslm.disk.outputs import output_file
from cslm.jobs.job import job
from cslm.runtime.decisions import announce
from cslm.runtime.figures import Result
from cslm.text.files.joining import read_sources
from rescoring.features.minimum_risk import expected_gains
from rescoring.features.sources import check_source_keys, earlier_in_file, sentence_ids
from rescoring.hotwords.reading import read_hotwords
from rescoring.hotwords.untuned import with_hot_words
from rescoring.hotwords.utterances import HotWordsOfLists
from rescoring.jobs.options.lists import MBR_METRICS, RerankOptions
from rescoring.jobs.reranker import Reranker
from rescoring.jobs.rescore import window_bytes
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import EXACT
from rescoring.metrics.metric import Metric
from rescoring.metrics.styles import Style
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.proposals import Edit
from rescoring.nbest.reading import read_windows
from rescoring.reranking.best import Ranking, best_edits, best_texts, write_best, write_edits
from rescoring.reranking.run_folder import StoredRun, read_run
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import Weights


class RerankResult(Result):
    sentences: int
    changed: int  # how many choices differ from the first pass's
    best: dict[str, str]  # each sentence's chosen text, by its id
    edits: dict[str, tuple[Edit, ...]]  # how each choice that was not in its list was made, by its id


@job(RerankOptions)
def rerank(options: RerankOptions) -> RerankResult:
    """Write the best hypothesis of each sentence: by a run, tuned weights, a moses.ini or the first pass."""
    reading = ReadingSettings.from_options(options)
    run = read_run(Path(options.run)) if options.run else None
    if run:
        reading = reading.after(run.settings.reading)
        ranking = _by_run(run, options, reading)
    else:
        weights = read_weights(options.weights) if options.weights else None
        ranking = _by_weights(weights) if weights else _first_pass
        if hotwords := _hot_words(options, reading):
            ranking = _with_hot_words(ranking, hotwords, weights)
    chosen: dict[str, str] = {}
    edits: dict[str, tuple[Edit, ...]] = {}
    changed, toolkit, mbr_metric = 0, None, None
    with output_file(options.out) as file:
        for window in read_windows(options.nbest, window_bytes(options.memory), reading):
            before = best_texts(window, window.totals)
            window, scores = ranking(window)
            if options.mbr:
                mbr_metric = mbr_metric or _mbr_metric(options.mbr_metric, run, window)
                scores = expected_gains(window, scores, options.mbr_scale, mbr_metric)
            best = best_texts(window, scores)
            changed += sum(text != before[sentence] for sentence, text in best.items())
            chosen |= best
            edits |= best_edits(window, scores)
            toolkit = window.toolkit
            del window  # or it would stay in memory beside the next
        write_best(chosen, file, options.ids, toolkit)
        if options.edits:
            with output_file(options.edits) as table:
                write_edits(edits, table)
    options.announce_idle_keys()
    figures = {"sentences": len(chosen), "changed": changed} | ({"added": len(edits)} if edits else {})
    return RerankResult(figures, best=chosen, edits=edits)


def _mbr_metric(name: str | None, run: StoredRun | None, nbest: NBest) -> Metric:
    """The metric of that `name`; by default the run's, or else the one that the list would be tuned for."""
    conventions = run.conventions if run else EXACT
    if name:
        return metric_named(name, conventions)
    if run and run.metric:
        name, reason = run.metric, "the run was tuned for an error rate"
    elif nbest.is_speech:
        name = "cer" if Style.of(nbest.texts).has_unspaced_script else "wer"
        reason = "the list is a recogniser's"
    metric = metric_named(name if name in MBR_METRICS else "bleu", conventions)
    if not metric.higher_is_better:
        announce(f"{reason}, so mbr=true takes the lowest expected {metric.label}; mbr_metric= names another")
    return metric


def _first_pass(nbest: NBest) -> tuple[NBest, np.ndarray]:
    return nbest, nbest.totals


def _by_weights(weights: Weights) -> Ranking:
    """The first window shows whether the weights can rank. A short last one may hold nothing but ties."""
    rankings = chain([weights.scores], repeat(weights.scores_even_if_tied))
    return lambda window: (window, next(rankings)(window))


def _with_hot_words(ranking: Ranking, hotwords: HotWordsOfLists, weights: Weights | None) -> Ranking:
    return lambda window: with_hot_words(*ranking(window), hotwords(window.ids), weights)


def _hot_words(options: RerankOptions, reading: ReadingSettings) -> HotWordsOfLists | None:
    """Lists for each utterance are matched with all the file's ids at once, as references are."""
    if options.hotwords is None:
        return None
    lists = read_hotwords(options.hotwords)
    if lists.for_each is None:
        return lists.for_ids
    ids = sentence_ids(options.nbest, reading, window_bytes(options.memory), "hot words for each utterance")
    by_id = lists.for_ids(ids)
    return lambda _: by_id


def _by_run(run: StoredRun, options: RerankOptions, reading: ReadingSettings) -> Ranking:
    hotwords = _hot_words(options, reading)
    reranker, source = Reranker(run, options), None
    check_source_keys(run.settings.scoring, reranker.reads_source, {"source": options.source}, {})
    if options.source and reranker.reads_source:
        ids = sentence_ids(options.nbest, reading, window_bytes(options.memory))
        source = read_sources(options.source, ids, run.settings.has_ids)
    earlier = earlier_in_file(options.nbest, reading, window_bytes(options.memory), reranker.context)
    return reranker.ranking_of_windows(source, hotwords, earlier)

"""Rescoring a file, one window of whole sentences at a time.

While one window is scored, the next is read and the one before is written. A model with a short context and a
full softmax gains more from one large window, and so does not overlap on the CPU. Equal hypotheses are scored
once, and their n-grams are grouped by context across the whole window.

Nothing is pruned or sampled. Arithmetic has float32's precision, and sentences are summed in float64. On the
CPU, a network's score is the same to the last bit in any batch, unless it reads the source: its attention
uses torch, whose last digits depend on the batch.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import IO

from cslm.disk.files import FilePath, unpacked_size
from cslm.disk.outputs import is_written_in_place, output_file
from cslm.disk.work_dir import UNMERGED, WHOLE
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.jobs.job import Unfinished, job
from cslm.runtime.figures import Figures, Result
from cslm.runtime.options import listed
from cslm.runtime.processes import in_processes
from cslm.runtime.stopwatch import Stopwatch
from cslm.runtime.threads import ahead, available_cores
from cslm.scorers.loading import open_scorers
from cslm.text.bitexts import read_texts
from cslm.text.files.joining import read_sources
from rescoring.features.chosen import SourceSide
from rescoring.features.language_models import DistinctLines
from rescoring.features.lodr import TranscriptModel, transcript_table
from rescoring.features.scoring import FeatureSettings
from rescoring.features.sources import check_source_keys, earlier_in_file, sentence_ids, trained_lexicon
from rescoring.features.window_scorer import WindowScorer
from rescoring.jobs.options.lists import RescoreOptions
from rescoring.jobs.shards import Piece, check_named, run_shard
from rescoring.lexicon import Bitext
from rescoring.nbest.formats.windows import ScatteredLinesError
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import ReadingSettings, output_format
from rescoring.nbest.reading import read_numbered_windows, read_windows
from rescoring.nbest.writing import write_nbest

_SETTLING_BYTES = 1 << 24
_OVERLAPPING_WINDOWS = 5  # one each in reading, grouping, scoring and writing, and one being handed on


class RescoreResult(Result):
    sentences: int
    hypotheses: int
    features: list[str]  # the names of those that were added
    seconds: dict[str, float]  # of each stage, unless the work was split


@job(RescoreOptions)
def rescore(options: RescoreOptions) -> RescoreResult | Unfinished:
    """Write the list with `features`, and with the score and the unknown-word count of each model.

    Switches such as `lowercase` change only the words that the models see. A shard that is not the last
    returns None.
    """
    scoring, shard = FeatureSettings.from_options(options), options.own_shard
    if shard != WHOLE:
        figures = _rescore_shard(replace(options, device=shard.share_of(options.devices)))
    elif len(options.devices) > 1:
        figures = _rescore_on_each_device(options)
    else:
        figures = _rescore_whole(options, scoring)
    return figures and RescoreResult(figures)


def _rescore_whole(options: RescoreOptions, scoring: FeatureSettings) -> Figures:
    watch = Stopwatch()
    models = watch.timed("load", _models)(options, scoring)
    score = watch.timed("source", _window_scorer)(options, scoring, models)
    reading, large = ReadingSettings.from_options(options), window_bytes(options.memory)
    small = large // _OVERLAPPING_WINDOWS

    def rescored(overlaps: bool) -> Figures:
        size = small if overlaps else large
        windows, notes = read_numbered_windows(options.nbest, size, WHOLE.takes, reading), []
        with output_file(options.out) as file:
            for _, write in _pieces(options, windows, score, watch, overlaps):
                notes.append(write(file))
                del write  # or its window would stay in memory beside the next
        return _summary(notes, options.nbest) | {"seconds": watch.seconds}

    # Small windows may part lines that a whole one brings together, and then the work must start again.
    if not Path(options.nbest).is_file() or is_written_in_place(options.out):
        return rescored(overlaps=not all(model.on_cpu for model in models))
    if _overlaps(models, options):
        with suppress(ScatteredLinesError):
            return rescored(overlaps=True)
    elif unpacked_size(options.nbest) > small:  # so that no guess depends on the threads or the device
        score.settle(next(read_windows(options.nbest, small, reading)))
    return rescored(overlaps=False)


def _rescore_shard(options: RescoreOptions, _: object = None) -> Figures | None:
    """A shard that is done already opens no model."""
    shard, scoring, reading = (
        options.own_shard,
        FeatureSettings.from_options(options),
        ReadingSettings.from_options(options),
    )

    def pieces() -> Iterator[Piece]:
        size, models = unpacked_size(options.nbest), _models(options, scoring)
        score = _window_scorer(options, scoring, models)
        # Every shard must cut alike, whatever its device, so all take the smaller size.
        rounds = size // (shard.count * window_bytes(options.memory) // _OVERLAPPING_WINDOWS) + 1
        windows = read_numbered_windows(
            options.nbest, size // (rounds * shard.count) + 1, shard.takes, reading
        )
        score.settle(next(read_windows(options.nbest, _SETTLING_BYTES, reading)))  # alike in every shard
        return _pieces(options, windows, score, Stopwatch(), _overlaps(models, options))

    return run_shard(shard, options, (), pieces, partial(_summary, path=options.nbest))


def _rescore_on_each_device(options: RescoreOptions) -> Figures:
    check_named("model", listed(options.model))
    count = len(options.devices)
    threads, memory = (
        max(1, whole // count) for whole in (options.threads or available_cores(), options.memory)
    )
    calls = [
        partial(
            _rescore_shard,
            replace(options, device=device, threads=threads, memory=memory, shard=index, shards=count),
        )
        for index, device in enumerate(options.devices)
    ]
    if figures := next(filter(None, in_processes(calls)), None):
        return figures
    raise InputError(UNMERGED)


def _models(options: RescoreOptions, scoring: FeatureSettings) -> list[SentenceScorer]:
    models = open_scorers(options.model, options)
    scoring.check_models_read(models)
    if options.lodr:
        texts = read_texts(options.lodr, has_ids=options.ids)
        models.append(TranscriptModel.of_table(transcript_table(texts, scoring.units)))
    return models


def _window_scorer(
    options: RescoreOptions, scoring: FeatureSettings, models: Sequence[SentenceScorer]
) -> WindowScorer:
    """With all that it needs of the whole file, so that no window or shard scores otherwise than another."""
    reading, size = ReadingSettings.from_options(options), window_bytes(options.memory)
    earlier = earlier_in_file(options.nbest, reading, size, scoring.context)
    source = _source_side(options, scoring, models)
    options.announce_idle_keys()
    return WindowScorer(models, scoring, source, earlier=earlier)


def _source_side(
    options: RescoreOptions, scoring: FeatureSettings, models: Sequence[SentenceScorer]
) -> SourceSide | None:
    """The list's sources and Model 1, if a model or a feature needs them."""
    is_source_aware = any(model.reads_source for model in models)
    bitext = {"train.source": options.train_source, "train.target": options.train_target}
    check_source_keys(scoring, is_source_aware, {"source": options.source}, bitext)
    if not (options.source and (is_source_aware or scoring.needs_lexicon)):
        return None
    ids = sentence_ids(options.nbest, ReadingSettings.from_options(options), window_bytes(options.memory))
    sentences, lexicon = read_sources(options.source, ids, options.ids), None
    if scoring.needs_lexicon and options.train_source and options.train_target:
        lexicon = trained_lexicon(
            Bitext.read(options.train_source, options.train_target, has_ids=options.ids), scoring
        )
    return SourceSide(sentences, lexicon)


def window_bytes(memory: int) -> int:
    """How much of a file to hold at once, within a budget in megabytes."""
    return (memory << 20) // 8


def _overlaps(models: Sequence[SentenceScorer], options: RescoreOptions) -> bool:
    """Whether windows are read, grouped and written while another is scored."""
    has_spare_core = (options.threads or available_cores()) > 1
    if has_spare_core and all(model.suits_small_windows for model in models):
        return True
    return not all(model.on_cpu for model in models)


def _pieces(
    options: RescoreOptions,
    windows: Iterator[tuple[int, NBest]],
    score: WindowScorer,
    watch: Stopwatch,
    overlaps: bool,
) -> Iterator[Piece]:
    def grouped(number: int, window: NBest) -> tuple[int, NBest, DistinctLines]:
        return number, window, watch.timed("group", score.distinct)(window)

    def piece(number: int, window: NBest, distinct: DistinctLines) -> Piece:
        scored = watch.timed("score", score)(window, distinct)
        out_format = output_format(options.out, options.out_format, window.format)
        return Piece(number, partial(watch.timed("write", _write), scored, out_format))

    stage = ahead if overlaps else iter
    read = stage(watch.timed_items("read", windows))
    return stage(starmap(piece, stage(starmap(grouped, read))))


def _write(window: NBest, out_format: str, file: IO[bytes]) -> Figures:
    write_nbest(window, file, out_format)
    features = [name for name in window.names if name in window.edited]
    return {"ids": window.ids, "hypotheses": len(window), "features": features}


def _summary(windows: list[Figures], path: FilePath) -> Figures:
    counts = Counter(sentence for window in windows for sentence in window["ids"])
    for sentence, count in counts.most_common(1):
        if count > 1:  # in two shards, so that neither reader saw it
            raise InputError(
                f"{path}: sentence {sentence} has lines far apart; keep each sentence's together"
            )
    hypotheses = sum(window["hypotheses"] for window in windows)
    return {"sentences": len(counts), "hypotheses": hypotheses, "features": windows[0]["features"]}

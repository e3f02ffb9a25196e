"""Rescoring a file, one window of whole sentences at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import IO, Any, NamedTuple

from cslm.disk.files import FilePath, Files, paths_of, unpacked_size
from cslm.disk.guard import guarded
from cslm.disk.outputs import output_file
from cslm.disk.work_dir import WHOLE, Shard
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.mixture.model import DEFAULT_MEMORY
from cslm.runtime.figures import Figures
from cslm.runtime.stopwatch import Stopwatch
from cslm.runtime.threads import ahead
from cslm.text.files.joining import read_sources
from cslm.text.units import Units
from rescoring.features.chosen import SourceSide
from rescoring.features.language_models import Models, listed_models
from rescoring.features.matching import WindowScorer
from rescoring.features.names import feature_names
from rescoring.features.scoring import Scoring
from rescoring.features.sources import check_source_keys, sentence_ids, trained_lexicon
from rescoring.jobs.shards import Piece, run_shard, stamp
from rescoring.lexicon import Bitext
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import Reading, output_format
from rescoring.nbest.reading import read_numbered_windows, read_windows
from rescoring.nbest.writing import write_nbest

_SETTLING_BYTES = 1 << 24
_OVERLAPPING_WINDOWS = 5  # one in each stage, and one waiting between each two


class SourceFiles(NamedTuple):
    """The list's source sentences, and the two sides of a bitext for Model 1."""

    source: FilePath | None
    train_source: Files | None
    train_target: Files | None
    has_ids: bool | None

    def read(
        self,
        nbest: FilePath,
        reading: Reading,
        models: Sequence[SentenceScorer],
        scoring: Scoring,
        memory: int,
    ) -> SourceSide | None:
        is_source_aware = any(model.reads_source for model in models)
        bitext = {"train.source": self.train_source, "train.target": self.train_target}
        check_source_keys(scoring, is_source_aware, {"source": self.source}, bitext)
        if not (self.source and (is_source_aware or scoring.needs_lexicon)):
            return None
        sentences, lexicon = (
            read_sources(self.source, sentence_ids(nbest, reading, window_bytes(memory)), self.has_ids),
            None,
        )
        if scoring.needs_lexicon and self.train_source and self.train_target:
            lexicon = trained_lexicon(
                Bitext.read(self.train_source, self.train_target, has_ids=self.has_ids), scoring
            )
        return SourceSide(sentences, lexicon)


@guarded
def rescore(
    nbest: FilePath,
    model: Models | None,
    out: FilePath,
    *,
    replace: str | None = None,
    members: bool = False,
    features: str | Sequence[str] | None = None,
    posterior_scale: float = Scoring.posterior_scale,
    source: FilePath | None = None,
    train_source: Files | None = None,
    train_target: Files | None = None,
    format: str | None = None,
    manifest: FilePath | None = None,
    beam_size: int | None = None,
    acoustic_scale: float | None = None,
    rank_by: str | None = None,
    ids: bool | None = None,
    out_format: str | None = None,
    memory: int = DEFAULT_MEMORY,
    **units: Any,
) -> Figures:
    """Write the list with `features`, and the score and unknown-word count of each model.

    `units` are switches such as `lowercase`, for the words that the models see.
    """
    models = [] if model is None else listed_models(model)
    scoring = Scoring(replace, members, Units(**units), feature_names(features), posterior_scale)
    reading = Reading(format, manifest, beam_size, acoustic_scale, rank_by)
    format_for = _format_chooser(out, out_format)
    watch = Stopwatch()
    if not models and not scoring.features:
        raise InputError("there is nothing to add to the list; give a model, features or both")
    files = SourceFiles(source, train_source, train_target, ids)
    source_side = watch.timed("source", files.read)(nbest, reading, models, scoring, memory)
    score = WindowScorer(models, scoring, source_side)
    windows = read_numbered_windows(nbest, _window_bytes_for(models, memory), WHOLE.takes, reading)
    notes = []
    with output_file(out) as file:
        for _, write in _pieces(windows, score, models, format_for, watch):
            notes.append(write(file))
            del write  # or its window would stay in memory beside the next
    return _summary(notes, nbest) | {"seconds": watch.seconds}


def rescore_shard(
    nbest: Path,
    models: Sequence[Path],
    out: Path,
    shard: Shard,
    load: Callable[[], Sequence[SentenceScorer]],
    scoring: Scoring,
    files: SourceFiles,
    reading: Reading,
    out_format: str | None,
    memory: int,
    model_keys: list[str],
) -> Figures | None:
    """Rescore the shard's windows. `load` opens `models`, and is not called for a shard that is done.

    `model_keys` are the values of the keys that change the models' scores.
    """

    def pieces() -> Iterator[Piece]:
        size, opened = unpacked_size(nbest), load()
        source_side = files.read(nbest, reading, opened, scoring, memory)
        # Every shard must cut alike, whatever its device, so all take the smaller size.
        rounds = size // (shard.count * window_bytes(memory) // _OVERLAPPING_WINDOWS) + 1
        windows = read_numbered_windows(nbest, size // (rounds * shard.count) + 1, shard.takes, reading)
        score = WindowScorer(opened, scoring, source_side)
        score.settle(next(read_windows(nbest, _SETTLING_BYTES, reading)))  # alike in every shard
        return _pieces(windows, score, opened, format_for, Stopwatch())

    format_for = _format_chooser(out, out_format)
    stamps = list(map(stamp, (nbest, *models)))
    source_stamps = [list(map(stamp, paths_of(key))) for key in (*files[:3], reading.manifest) if key]
    inputs = [
        stamps,
        source_stamps,
        asdict(scoring),
        repr(reading),
        files.has_ids,
        out_format,
        memory,
        model_keys,
    ]
    return run_shard(shard, out, inputs, pieces, partial(_summary, path=nbest))


def window_bytes(memory: int) -> int:
    """How much of a file to hold at once, within a budget in megabytes."""
    return (memory << 20) // 8


def _format_chooser(out: FilePath, out_format: str | None) -> Callable[[NBest], str]:
    """The choice may depend on the list's own format, which is known only once it is read."""
    output_format(out, out_format)  # which checks the key
    return lambda window: output_format(out, out_format, window.format)


def _window_bytes_for(models: Sequence[SentenceScorer], memory: int) -> int:
    return window_bytes(memory) // (_OVERLAPPING_WINDOWS if _overlaps(models) else 1)


def _overlaps(models: Sequence[SentenceScorer]) -> bool:
    """A GPU leaves the cores free to read and write meanwhile. A CPU gains more from one large window."""
    return not all(model.on_cpu for model in models)


def _pieces(
    windows: Iterator[tuple[int, NBest]],
    score: Callable[[NBest], NBest],
    models: Sequence[SentenceScorer],
    format_for: Callable[[NBest], str],
    watch: Stopwatch,
) -> Iterator[Piece]:
    def piece(number: int, window: NBest) -> Piece:
        scored = watch.timed("score", score)(window)
        return Piece(number, partial(watch.timed("write", _write), scored, format_for(window)))

    stage = ahead if _overlaps(models) else iter
    return stage(starmap(piece, stage(watch.timed_items("read", windows))))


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

"""Translating a file, whole or in shards."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from cslm.disk.files import FilePath, Files, paths_of
from cslm.disk.guard import guarded
from cslm.disk.outputs import output_file
from cslm.disk.work_dir import WHOLE, Shard
from cslm.errors import InputError, check_range
from cslm.mixture.model import LanguageModel
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Figures
from cslm.runtime.threads import in_order
from cslm.scorers.loading import load_word_model
from cslm.text.units import Units
from rescoring.jobs.shards import Piece, run_shard, stamp
from rescoring.nbest.lists import UNKNOWN_WORDS
from rescoring.nbest.writing import write_nbest
from rescoring.speech.casing import Recaser
from rescoring.speech.formats.moses import stored_ids
from rescoring.speech.networks import named_lines, only_count
from rescoring.speech.reading import LatticeOptions
from rescoring.translation.added_models import with_models
from rescoring.translation.limits import MOST_HYPOTHESES, Limits
from rescoring.translation.search.decoder import decode, windows
from rescoring.translation.source import read_source, respelled_source
from rescoring.translation.store import Load, open_system
from rescoring.translation.system import System
from rescoring.tuning.weight_files import read_weights


@dataclass(frozen=True)
class Translation:
    """One job's settings. A limit that is None stays as the system has it."""

    system: Path
    source: Path
    models: list[Path]
    units: Units  # for those models
    hypotheses: int | None
    distinct: bool
    weights: Path | None
    limits: dict[str, int | None]
    hearing: LatticeOptions
    recase: bool
    case_model: Path | None
    respell: bool = True

    def __post_init__(self) -> None:
        Limits().overridden(**self.limits)
        if self.hypotheses is not None:
            check_range("hypotheses", self.hypotheses, 1, MOST_HYPOTHESES)
        if self.hypotheses and (self.recase or self.case_model):
            raise InputError("n-best lists are not recased; rerank them, and give the best to `cslm recase`")

    def write(self, out: FilePath, load: Load, threads: int | None) -> Figures:
        with output_file(out) as file:
            return _summary([piece.write(file) for piece in self._pieces(WHOLE, load, threads)])

    def write_shard(self, out: FilePath, shard: Shard, load: Load, threads: int | None) -> Figures | None:
        files: list[FilePath | None] = [self.system, self.source, self.weights, self.case_model, *self.models]
        files += [stored_ids(self.source), self.hearing.manifest]
        settings = [
            self.hypotheses,
            self.distinct,
            self.limits,
            vars(self.hearing) | {"manifest": None},
            vars(self.units),
            self.recase,
            self.respell,
        ]
        inputs = [[stamp(path) for path in files if path], settings]
        return run_shard(shard, out, inputs, partial(self._pieces, shard, load, threads), _summary)

    def _pieces(self, shard: Shard, load: Load, threads: int | None) -> Iterator[Piece]:
        system = with_models(open_system(self.system, load), self.models, self.units, load).with_limits(
            **self.limits
        )
        if self.weights:
            system = system.with_weights(read_weights(self.weights))
        recaser = self._recaser(system, load)
        with announced_on_success():
            source = read_source(self.source, system.source, self.hearing)
            source = respelled_source(source, system, self.source) if self.respell else source
        if not source.is_text:
            system = system.for_networks()
        elif self.hypotheses and only_count(source.ids):  # or the lists would outnumber their references
            source = source.part(slice(0, source.filled or len(source)))
        cuts, has_names = windows(source, system, self.hypotheses or 1), not only_count(source.ids)

        def piece(number: int) -> Piece:
            nbest, text = decode(source, cuts[number], system, self.hypotheses or 1, self.distinct), BytesIO()
            if self.hypotheses:
                write_nbest(nbest, text)
            else:
                lines = list(map(system.target.join, recaser(nbest.texts)))
                text.writelines(
                    f"{line}\n".encode() for line in (named_lines(nbest.ids, lines) if has_names else lines)
                )
            best = nbest.offsets[:-1]
            notes = {
                "sentences": len(best),
                "hypotheses": len(nbest),
                "unknown_words": int(nbest.features[best, system.column(UNKNOWN_WORDS)].sum()),
                "score": float(nbest.totals[best].sum()),
            }
            return Piece(number, partial(_write, text.getvalue(), notes))

        return in_order(piece, filter(shard.takes, range(len(cuts))), threads)

    def _recaser(self, system: System, load: Load) -> Callable[[Iterable[str]], Iterable[str]]:
        if self.case_model:
            return Recaser(load(self.case_model))
        if not self.recase:
            return iter
        if not system.case_model:
            raise InputError(
                f"{self.system}: has no model of case, which build lowercase=true makes; give case_model="
            )
        return Recaser(LanguageModel.of(system.case_model))


@guarded
def translate(
    system: FilePath,
    source: FilePath,
    out: FilePath,
    *,
    model: Files | None = None,
    lowercase: bool | None = None,
    uppercase: bool | None = None,
    unescape: bool | None = None,
    allow_unknown: bool = False,
    hypotheses: int | None = None,
    distinct: bool = False,
    weights: FilePath | None = None,
    stack: int | None = None,
    table_limit: int | None = None,
    distortion_limit: int | None = None,
    jump_limit: int | None = None,
    recase: bool = False,
    case_model: FilePath | None = None,
    respell: bool = True,
    threads: int | None = None,
    device: str = "auto",
    **hearing: Any,
) -> Figures:
    """Write each line's translation or, with `hypotheses`, its tokenised n-best list.

    `system` is a folder from `build`, or a moses.ini. `model` adds language models to its search.
    `source` is text, lattices or confusion networks; `hearing` are the keys of conf/shared/hearing.yaml.
    """
    limits = {
        "stack": stack,
        "table_limit": table_limit,
        "distortion_limit": distortion_limit,
        "jump_limit": jump_limit,
    }
    job = Translation(
        Path(system),
        Path(source),
        list(map(Path, paths_of(model or ()))),
        Units(lowercase, uppercase, unescape=unescape, allow_unknown=allow_unknown),
        hypotheses,
        distinct,
        Path(weights) if weights else None,
        limits,
        LatticeOptions(**hearing),
        recase,
        Path(case_model) if case_model else None,
        respell,
    )
    return job.write(out, partial(load_word_model, device=device, threads=threads), threads)


def _write(text: bytes, notes: Figures, file: IO[bytes]) -> Figures:
    file.write(text)
    return notes


def _summary(pieces: list[Figures]) -> Figures:
    sums = {key: sum(piece[key] for piece in pieces) for key in pieces[0]}
    sums["mean_score"] = sums.pop("score") / sums["sentences"]
    return sums

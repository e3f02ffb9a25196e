"""Translating a file, whole or in shards."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO

from cslm.disk.outputs import output_file
from cslm.disk.work_dir import WHOLE
from cslm.errors import InputError
from cslm.jobs.job import Unfinished, job
from cslm.mixture.model import LanguageModel
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Figures, Result
from cslm.runtime.options import listed
from cslm.runtime.threads import in_order
from cslm.scorers.loading import open_word_model
from cslm.text.units import Units
from rescoring.jobs.options.translation import TranslateOptions
from rescoring.jobs.shards import Piece, run_shard
from rescoring.nbest.lists import UNKNOWN_WORDS
from rescoring.nbest.writing import write_nbest
from rescoring.speech.casing import Recaser
from rescoring.speech.confusion_networks import are_line_numbers, named_lines
from rescoring.speech.formats.moses import stored_ids
from rescoring.speech.reading import UtteranceReader
from rescoring.translation.added_models import with_models
from rescoring.translation.limits import Limits
from rescoring.translation.search.decoder import decode, windows
from rescoring.translation.source import read_source, respelled_source
from rescoring.translation.store import open_system
from rescoring.translation.system import System
from rescoring.tuning.weight_files import read_weights


class TranslateResult(Result):
    sentences: int
    hypotheses: int
    unknown_words: int  # of the source, which the best translations copy
    mean_score: float  # of those translations, under the system's weights


@job(TranslateOptions)
def translate(options: TranslateOptions) -> TranslateResult | Unfinished:
    """Write each line's translation or, with `hypotheses`, its tokenised n-best list.

    `source` is text, lattices or confusion networks. `model` adds language models to the system's search:
    each is a path, or the result of `cslm.load`. A shard that is not the last returns None.
    """
    shard = options.own_shard
    pieces = partial(_pieces, replace(options, device=shard.share_of(options.devices)))
    if shard == WHOLE:
        with output_file(options.out) as file:
            return TranslateResult(_summary([piece.write(file) for piece in pieces()]))
    figures = run_shard(shard, options, [stored_ids(options.source)], pieces, _summary)
    return figures and TranslateResult(figures)


def _pieces(options: TranslateOptions) -> Iterator[Piece]:
    """Each window of the source that falls to this shard, translated."""
    system, count = _system(options), options.hypotheses or 1
    recaser = _recaser(options, system)
    with announced_on_success():
        source = read_source(options.source, system.source, UtteranceReader.from_options(options))
        source = respelled_source(source, system, options.source) if options.respell else source
    if not source.is_text:
        system = system.with_posterior_feature()
    elif options.hypotheses and are_line_numbers(source.ids):  # or the lists would outnumber their references
        source = source.part(slice(0, source.filled or len(source)))
    cuts, has_names = windows(source, system, count), not are_line_numbers(source.ids)

    def piece(number: int) -> Piece:
        nbest, text = decode(source, cuts[number], system, count, options.distinct), BytesIO()
        if options.hypotheses:
            write_nbest(nbest, text)
        else:
            lines = list(map(system.target.join, recaser(nbest.texts)))
            lines = named_lines(nbest.ids, lines) if has_names else lines
            text.writelines(f"{line}\n".encode() for line in lines)
        best = nbest.offsets[:-1]
        notes = {
            "sentences": len(best),
            "hypotheses": len(nbest),
            "unknown_words": int(nbest.features[best, system.column(UNKNOWN_WORDS)].sum()),
            "score": float(nbest.totals[best].sum()),
        }
        return Piece(number, partial(_write, text.getvalue(), notes))

    return in_order(piece, filter(options.own_shard.takes, range(len(cuts))), options.threads)


def _system(options: TranslateOptions) -> System:
    """The system, with the models, limits and weights that the options add or replace."""
    system = open_system(Path(options.system), options)
    models = [open_word_model(each, options) for each in listed(options.model)]
    system = with_models(system, models, Units.from_options(options))
    system = system.with_limits(**{limit.name: options.value_of(limit.name) for limit in fields(Limits)})
    return system.with_weights(read_weights(options.weights)) if options.weights else system


def _recaser(options: TranslateOptions, system: System) -> Callable[[Iterable[str]], Iterable[str]]:
    if options.case_model:
        return Recaser(open_word_model(options.case_model, options))
    if not options.recase:
        return iter
    if not system.case_model:
        raise InputError(
            f"{options.system}: has no model of case, which build lowercase=true makes; give case_model="
        )
    return Recaser(LanguageModel.of(system.case_model))


def _write(text: bytes, notes: Figures, file: IO[bytes]) -> Figures:
    file.write(text)
    return notes


def _summary(pieces: list[Figures]) -> Figures:
    sums = {key: sum(piece[key] for piece in pieces) for key in pieces[0]}
    sums["mean_score"] = sums.pop("score") / sums["sentences"]
    return sums

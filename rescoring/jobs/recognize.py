"""Recognising many recordings: each finished list is kept, and a bad recording costs only its own."""

import json
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import orjson

from cslm.disk.guard import OUTPUT_KEYS, check_not_read
from cslm.disk.outputs import is_written_in_place, output_file, scratch_folder
from cslm.disk.reads import note_read
from cslm.disk.work_dir import WorkDir
from cslm.errors import InputError
from cslm.jobs.job import job
from cslm.runtime.decisions import announce, announced_on_success
from cslm.runtime.figures import Figures, Result
from cslm.runtime.options import declared_keys, may_be_path
from rescoring.hotwords.options import GivenWords
from rescoring.jobs.options.recognition import RecognizeOptions
from rescoring.jobs.recognize_setup import open_recognizer
from rescoring.jobs.shards import stamp
from rescoring.recognition.entries import headings, unnamed_entry
from rescoring.recognition.inputs.finding import find_recordings
from rescoring.recognition.inputs.recordings import Recording
from rescoring.recognition.journal import Journal
from rescoring.recognition.recognizers import Piece, Recognizer

_JOURNAL = "lists"
_KEYS_WITH_EFFECT = {  # on a recording's lists
    key: declared
    for key, declared in declared_keys(RecognizeOptions).items()
    if key not in (*OUTPUT_KEYS, "input", "device", "threads", "memory", "seed")
}

_log = logging.getLogger(__name__)


class RecognizeResult(Result):
    recordings: int  # those that are in the output
    sentences: int  # their lists, of which a long recording has several
    hypotheses: int
    resumed: int  # the recordings that an earlier call had finished
    failed: dict[str, str]  # for each recording that is left out, by its id, the line that says why
    best: dict[str, str]  # each list's first text, by its id


@job(RecognizeOptions)
def recognize(options: RecognizeOptions) -> RecognizeResult:
    """Write an n-best list for each recording, from audio or from the scores of a CTC model.

    `input` may also be an array or a tensor of scores, a list of them, or a mapping from ids to them.
    A recording that cannot be read is logged and left out, so check the result's `failed`. Only if all fail
    is an InputError raised. A call that was stopped resumes when it is made again.
    """
    with ExitStack() as stack:
        with announced_on_success():
            recordings = _recordings(options)
            recognizer, identity = open_recognizer(options, recordings, stack)
            for output in filter(None, (options.out, options.report)):
                check_not_read(Path(os.path.realpath(output)))  # now, and not after hours of work
        work = _work_dir(options, recordings, identity, stack)
        folder = work.folder if work else stack.enter_context(scratch_folder(options.out))
        with Journal(folder / _JOURNAL) as journal, output_file(options.out) as file:
            if resumed := sum(map(journal.is_done, recordings)):
                _log.info(
                    "%s: resuming, with %d of %d recordings done", options.out, resumed, len(recordings)
                )
            faults = _recognize_the_rest(recordings, recognizer, journal, options)
            _tell_faults(faults, len(recordings))
            figures, best = _write([each for each in recordings if each.id not in faults], journal, file)
        if work and not faults:  # or else the next call tries only those that failed
            work.discard()
    return RecognizeResult(figures | {"resumed": resumed, "failed": faults}, best=best)


def _recordings(options: RecognizeOptions) -> list[Recording]:
    recordings = find_recordings(options.input, is_audio=options.acoustic is not None)
    for path in {recording.path for recording in recordings if recording.path}:
        note_read(path)
    if all(recording.fault for recording in recordings):
        _tell_faults({recording.id: str(recording.fault) for recording in recordings}, len(recordings))
    bare = [recording.id for recording in recordings if not (recording.references or recording.fault)]
    if bare and any(recording.references for recording in recordings):
        announce(f"{len(bare)} recording(s), such as {bare[0]}, have no reference, so tuning will need refs=")
    return recordings


def _work_dir(
    options: RecognizeOptions, recordings: Sequence[Recording], identity: Any, stack: ExitStack
) -> WorkDir | None:
    """Where the lists are kept for a later call. None if that could not tell that it does the same work."""
    if is_written_in_place(options.out) or not all(each.path or each.fault for each in recordings):
        return None
    try:
        settings = json.dumps({key: _stamp(options, key) for key in _KEYS_WITH_EFFECT})
    except (InputError, TypeError):  # a key names a pipe, or has an object such as a loaded model
        return None
    work = stack.enter_context(WorkDir(options.out, [settings, identity]))
    work.claim([_JOURNAL])
    return work


def _stamp(options: RecognizeOptions, key: str) -> Any:
    """The key's value or, for a file, its checksum."""
    value = options.value_of(key)
    if may_be_path(_KEYS_WITH_EFFECT[key].type) and isinstance(value, str | os.PathLike):
        return stamp(value)
    return value.value if isinstance(value, GivenWords) else value


def _recognize_the_rest(
    recordings: Sequence[Recording], recognizer: Recognizer, journal: Journal, options: RecognizeOptions
) -> dict[str, str]:
    """Add the lists that the journal lacks. Returns the fault of each recording that has one, by its id."""
    faults = {each.id: each.fault for each in recordings if each.fault}
    waiting = [each for each in recordings if not (each.fault or journal.is_done(each))]
    files = {path: number for number, path in enumerate(dict.fromkeys(each.path for each in waiting))}
    waiting.sort(key=lambda each: (files[each.path], each.offset))  # so that each file is read once

    def pieces() -> Iterator[Piece]:
        for recording in waiting:
            try:
                yield from recognizer.pieces(recording, journal.count(recording))
            except InputError as fault:
                faults[recording.id] = str(fault)

    done = len(recordings) - len(waiting) - len(faults)
    for found in recognizer.search(pieces()):
        piece = found.piece
        journal.add(piece.recording, piece.is_last, unnamed_entry(found))
        done += piece.is_last
        if options.progress:
            status = f"{done} of {len(recordings)} recordings" + f", {len(faults)} failed" * bool(faults)
            if piece.span and not piece.is_last:
                status += f"; {piece.recording.id} up to {piece.span[1]:.0f} s"
            options.progress("recognize", (done + len(faults)) / len(recordings), status)
    return {each.id: faults[each.id] for each in recordings if each.id in faults}


def _tell_faults(faults: dict[str, str], count: int) -> None:
    """A line for each. If all `count` recordings have failed, and for one cause, that is one line."""
    lines = list(dict.fromkeys(faults.values()))
    if len(faults) == count and len({line.rpartition("; ")[2] for line in lines}) == 1:
        raise InputError(lines[0] + f" (all {count} recordings fail so)" * (count > 1))
    for line in lines:
        _log.warning("%s", line)
    if len(faults) == count:
        raise InputError(f"none of the {count} recordings could be recognised; see the lines above")


def _write(
    recordings: Sequence[Recording], journal: Journal, file: IO[bytes]
) -> tuple[Figures, dict[str, str]]:
    best, hypotheses = dict[str, str](), 0
    for recording in recordings:
        texts = journal.first_texts(recording)
        for heading, entry, text in zip(
            headings(recording, texts), journal.entries(recording), texts, strict=True
        ):
            if heading["id"] in best:
                raise InputError(
                    f"{heading['id']} is the id of a recording and of another's segment; rename one"
                )
            file.write(orjson.dumps(heading | entry) + b"\n")
            best[heading["id"]] = text
            hypotheses += len(entry["hypotheses"])
    return {"recordings": len(recordings), "sentences": len(best), "hypotheses": hypotheses}, best

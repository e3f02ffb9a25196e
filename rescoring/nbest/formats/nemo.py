"""NeMo's beams: `text<TAB>score`, with no ids. Only their number tells where one utterance ends."""

from collections.abc import Iterable, Iterator
from itertools import count, islice

from cslm.disk.files import FilePath
from cslm.disk.stream import Stream
from rescoring.nbest.formats.documents import parsed
from rescoring.nbest.lists import LONGEST_LIST
from rescoring.nbest.sentences import Sentence, finite


def read_manifest(path: FilePath) -> list[list[str]]:
    """Each utterance's reference, if it has one."""
    stream, references = Stream(path), []
    for number, line in stream.lines():
        entry = parsed(stream, line, number)
        if not isinstance(entry, dict) or not isinstance(entry.get("text", ""), str):
            raise stream.error(
                number, 'is no line of a NeMo manifest; write {"audio_filepath": ..., "text": ...}'
            )
        references.append([entry["text"].encode(errors="replace").decode()] if "text" in entry else [])
    if not references:
        raise stream.error(None, "the file is empty; check the step that wrote it")
    return references


def read(stream: Stream, manifest: FilePath | None, beam_size: int | None) -> Iterator[Sentence]:
    references = read_manifest(manifest) if manifest else []
    lines: Iterable[tuple[int, bytes]] = stream.lines()
    if not beam_size:
        if not references:
            raise stream.error(
                None, "NeMo's beams have no ids; give manifest= or beam_size= to tell them apart"
            )
        # A pipe cannot be read twice.
        lines = lines if stream.is_file else list(lines)
        total = sum(1 for _ in (Stream(stream.path).lines() if stream.is_file else lines))
        beam_size, surplus = divmod(total, len(references))
        if surplus or not beam_size:
            raise _unfilled(stream, total, f"the {len(references)} utterances of {manifest} equally")
    rows, total = iter(lines), 0
    for utterance in count():
        if not (beam := list(islice(rows, min(beam_size, LONGEST_LIST + 1)))):
            break
        total += len(beam)
        if len(beam) < min(beam_size, LONGEST_LIST + 1):
            raise _unfilled(stream, total, f"beams of {beam_size}")
        yield _sentence(stream, utterance, beam, references[utterance] if utterance < len(references) else [])
    if references and total != beam_size * len(references):
        raise _unfilled(
            stream, total, f"a beam of {beam_size} for the {len(references)} utterances of {manifest}"
        )


def _sentence(
    stream: Stream, utterance: int, beam: list[tuple[int, bytes]], references: list[str]
) -> Sentence:
    texts, scores = [], []
    for number, line in beam:
        text, _, score = line.rpartition(b"\t")
        try:
            scores.append(float(score))
        except ValueError:
            raise stream.error(number, "does not end in a score; NeMo's rows are 'text<TAB>score'") from None
        texts.append(text.strip())
    return Sentence(f"{stream.path}:{beam[0][0]}", str(utterance), texts, finite(scores), None, references)


def _unfilled(stream: Stream, rows: int, what: str) -> Exception:
    return stream.error(
        None,
        f"its {rows} rows do not fill {what}; NeMo does not pad a short beam, so repeat its last row",
    )

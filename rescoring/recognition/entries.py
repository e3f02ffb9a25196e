"""A recording's lists, as lines of our own JSON Lines."""

from collections.abc import Iterator, Sequence
from typing import Any

from rescoring.metrics.segments import SEGMENT_MARK, shares
from rescoring.nbest.formats.recognized import TOOLKIT
from rescoring.nbest.lists import DECIMALS
from rescoring.recognition.inputs.recordings import Recording, numbered
from rescoring.recognition.recognizers import Recognized

Entry = dict[str, Any]
FIRST_TEXT = "pred_text"  # the best hypothesis, under NeMo's name for it


def unnamed_entry(found: Recognized) -> Entry:
    """All of a piece's line that does not depend on the recording's other pieces, or on its id."""
    piece, entry = found.piece, Entry()
    if piece.span:
        entry["start"], entry["end"] = (round(time, 3) for time in piece.span)
    if piece.frame_seconds is None:
        entry["time_unit"] = "frames"
    if found.language:
        entry["language"] = found.language

    def time(frame: int) -> float:
        if piece.frame_seconds is None:
            return frame
        return round((piece.span[0] if piece.span else 0) + frame * piece.frame_seconds, 3)

    entry[FIRST_TEXT] = found.transcripts[0].text
    entry["hypotheses"] = [
        {
            "text": text,
            "score": round(float(score), DECIMALS),
            "features": {name: round(float(value), DECIMALS) for name, value in features.items()},
            "words": [{"word": word, "start": time(start), "end": time(end)} for word, start, end in words],
        }
        for text, score, features, words in found.transcripts
    ]
    return entry


def headings(recording: Recording, first_texts: Sequence[str]) -> Iterator[Entry]:
    """The rest of each piece's line, given the best text of each. A reference is shared among them."""
    count = len(first_texts)
    references = [shares(reference, first_texts) for reference in recording.references]
    for number in range(count):
        name = numbered(recording.id + SEGMENT_MARK, number, count) if count > 1 else recording.id
        heading: Entry = {"id": name, "toolkit": TOOLKIT}
        if whole := recording.whole or (recording.id if count > 1 else None):
            heading["recording"] = whole
        if references:
            heading["refs"] = [own[number] for own in references]
        yield heading

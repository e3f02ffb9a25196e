"""WeNet's runtime: the lines of decoder_main --output_nbest, and the JSON of its API and its servers.

The JSON has several hypotheses if `nbest` is above 1, and never has scores.
"""

import json
import re
from collections.abc import Iterator

from rescoring.nbest.formats.base import SCORE_PATTERN, ListSource, SentenceFormat
from rescoring.nbest.formats.recordings import RecordingFormat, failed_request, rank_totals
from rescoring.nbest.formats.records import Hypotheses, Record, unread_keys
from rescoring.nbest.sentences import SentenceList, finite

_LINES = "WeNet writes 'wav KEY', and then 'candidate SCORE TEXT' for each hypothesis"


class Wenet(SentenceFormat):
    is_speech = True

    def recognises(self, source: ListSource) -> bool:
        return bool(re.match(rb"(wav \S+\s+)+candidate \S+", source.head))

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        stream, start, key = source.stream, 0, b""
        texts: list[bytes] = []
        scores: list[float] = []

        def finished() -> SentenceList:
            """WeNet leaves out empty hypotheses, so a silent recording has none."""
            return SentenceList(
                f"{stream.path}:{start}", key.decode(), texts or [b""], finite(scores or [0.0])
            )

        for number, line in stream.lines():
            match line.split(None, 2):
                case [b"wav", name]:
                    if start:
                        yield finished()
                    start, key, texts, scores = number, name, [], []
                case [b"candidate", score, *text] if start and re.fullmatch(SCORE_PATTERN, score):
                    texts.append(b"".join(text))
                    scores.append(float(score))
                case _:
                    raise stream.error(number, f"is not a line of WeNet's lists; {_LINES}")
        if start:
            yield finished()


class WenetJson(RecordingFormat):
    has_scores = False
    telling_key = rb'"nbest"\s*:\s*("\[\{\\"sentence|\[\s*\{\s*"sentence")'
    example = '{"type": "final_result", "nbest": [{"sentence": "..."}]}'
    list_keys = ("nbest", "type", "status")

    def segments(self, record: Record) -> list[Hypotheses] | None:
        if record.get("status") == "failed":
            raise failed_request(record.get("message"))
        if record.get("type", "final_result") != "final_result":
            return None
        # The servers write the list as a string of JSON inside the JSON.
        paths = json.loads(record["nbest"]) if isinstance(record["nbest"], str) else record["nbest"]
        texts = [each["sentence"] for each in paths]
        return [Hypotheses(texts, rank_totals(len(texts)), None, unread_keys(paths, ("sentence",)))]

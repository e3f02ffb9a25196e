"""Vosk's results with SetMaxAlternatives. Its "confidence" is no probability, but a log-likelihood."""

from rescoring.nbest.formats.recordings import RecordingFormat
from rescoring.nbest.formats.records import Hypotheses, Record, unread_keys


class Vosk(RecordingFormat):
    telling_key = rb'"alternatives"\s*:\s*\[\s*\{\s*("confidence"\s*:[^,"]*,\s*)?"(text|result)"'
    example = '{"alternatives": [{"text": "...", "confidence": 297.1}]}'
    list_keys = ("alternatives",)

    def segments(self, record: Record) -> list[Hypotheses] | None:
        if "partial" in record:
            return None
        alternatives = [] if record.get("text") == "" else record["alternatives"]
        texts = [each["text"] for each in alternatives]
        totals = [float(each["confidence"]) for each in alternatives]
        return [Hypotheses(texts, totals, None, unread_keys(alternatives, ("text", "confidence")))]

"""The alternatives of Google's, Azure's and Amazon's speech services.

None of them gives the score that it ranks by, and their confidences may contradict the order. So the order is
the first pass, and the confidence only a feature.
"""

import math
from typing import Any

from cslm.errors import InputError
from rescoring.nbest.formats.documents import other_keys
from rescoring.nbest.formats.recordings import RecordingFormat, failed_request, rank_totals
from rescoring.nbest.formats.records import Hypotheses, Record, first_key, unread_keys

CONFIDENCE = "Confidence0"
_LEAST_CONFIDENCE = 1e-4  # Amazon prints four decimals


class Service(RecordingFormat):
    has_scores = False
    silence = Hypotheses([""], [0.0], {CONFIDENCE: [0.0]})


class Google(Service):
    """Speech-to-Text's responses, of version 1 or 2, also streamed or inside a long-running operation.

    It writes alternatives if it is asked for `maxAlternatives`. The files that version 2's batches write are
    read, but not their inline results.
    """

    telling_key = rb'"alternatives"\s*:\s*\[\s*\{\s*("confidence"\s*:[^,"]*,\s*)?"(transcript|words)"'
    example = '{"results": [{"alternatives": [{"transcript": "...", "confidence": 0.9}]}]}'
    list_keys = ("results", "response", "alternatives")

    def segments(self, record: Record) -> list[Hypotheses] | None:
        if record.get("error"):
            raise failed_request(record["error"])
        response = record.get("response", record)
        results = response.get("results", [response] if "alternatives" in response else [])
        if not results and any(value and isinstance(value, list) for value in response.values()):
            raise KeyError  # a silent recording has no results, but no other list either
        # Only a result that is not final has a stability. The JSON may leave out a false `isFinal`.
        final = [
            each for each in results if each.get("isFinal", each.get("is_final", "stability" not in each))
        ]
        if not final and (results or first_key(record, ("speechEventType", "speech_event_type"))):
            return None
        return [self._segment(each) for each in final if each.get("alternatives")]

    def _segment(self, result: Record) -> Hypotheses:
        alternatives = result["alternatives"]
        confidences = [each.get("confidence") for each in alternatives]  # 0 stands for "not set"
        logs = list(map(_log, confidences)) if all(confidences) else None
        read = ("transcript", "confidence") if logs else ("transcript",)
        texts = [each.get("transcript", "") for each in alternatives]
        return _by_rank(texts, logs, unread_keys(alternatives, read), other_keys(result, ("alternatives",)))


class Azure(Service):
    """The detailed results of the SDK and of short audio, and batch transcriptions. Keys differ in case."""

    telling_key = rb'"([nN]Best|[cC]ombinedRecognizedPhrases)"\s*:\s*\['
    example = '{"NBest": [{"Lexical": "...", "Confidence": 0.9}]}, alone or under "recognizedPhrases"'
    list_keys = ("NBest", "nBest", "recognizedPhrases", "RecognizedPhrases", "combinedRecognizedPhrases")

    def segments(self, record: Record) -> list[Hypotheses] | None:
        if key := first_key(record, ("recognizedPhrases", "RecognizedPhrases")):
            return [self._segment(each) for each in record[key] if _either_case(each, "nBest")]
        if _either_case(record, "nBest"):
            return [self._segment(record)]
        status = _either_case(record, "recognitionStatus")
        if status == "EndOfDictation" or (status is None and "Text" in record):
            return None
        if status in ("NoMatch", "InitialSilenceTimeout", "BabbleTimeout"):
            return []
        if status == "Error":
            raise failed_request(status)
        if status is None or record.get("DisplayText"):
            raise KeyError
        return []

    def _segment(self, phrase: Record) -> Hypotheses:
        alternatives = _either_case(phrase, "nBest")
        # Only the first alternative's display form is punctuated. Whisper's models have no lexical form.
        form = "lexical" if any(_either_case(each, "lexical") for each in alternatives) else "display"
        texts = [_either_case(each, form) for each in alternatives]
        confidences = [_either_case(each, "confidence") for each in alternatives]
        logs = None if None in confidences else list(map(_log, confidences))
        unread = unread_keys(alternatives, (form, form.title(), "confidence", "Confidence"))
        return _by_rank(
            texts, logs, unread, other_keys(phrase, (*self.list_keys, *self.reference_keys, "id"))
        )


class Amazon(Service):
    """Transcribe's batch output. Only words have a confidence, so a hypothesis gets the product of theirs."""

    telling_key = rb'"transcripts"\s*:\s*\[\s*\{\s*"transcript"|"jobName"\s*:'
    precedence = 1  # its segments look like Google's results
    example = '{"results": {"segments": [{"alternatives": [{"transcript": "...", "items": [...]}]}]}}'
    list_keys = ("results",)

    def segments(self, record: Record) -> list[Hypotheses] | None:
        results = record["results"]
        if "segments" not in results and any(each["transcript"] for each in results["transcripts"]):
            raise InputError("has no alternatives; run the job with ShowAlternatives and MaxAlternatives")
        return [self._segment(each) for each in results.get("segments", ()) if each["alternatives"]]

    def _segment(self, segment: Record) -> Hypotheses:
        alternatives = segment["alternatives"]
        texts, logs = [each["transcript"] for each in alternatives], list(map(self._sum, alternatives))
        unread = unread_keys(alternatives, ("transcript",))
        return _by_rank(texts, logs, unread, other_keys(segment, ("alternatives",)))

    def _sum(self, alternative: Record) -> float:
        words = (item for item in alternative.get("items", ()) if item.get("type") != "punctuation")
        return sum(_log(word["confidence"]) for word in words if word.get("confidence") is not None)


def _by_rank(texts: list[str], logs: list[float] | None, unread: list[Record], others: Record) -> Hypotheses:
    """A segment's list. Confidences that only some alternatives have would mislead, so then all get 0."""
    return Hypotheses(
        texts, rank_totals(len(texts)), {CONFIDENCE: logs or [0.0] * len(texts)}, unread, others
    )


def _log(confidence: float | str) -> float:
    return math.log(max(float(confidence), _LEAST_CONFIDENCE))


def _either_case(record: Record, key: str) -> Any:
    return record.get(key, record.get(key[0].upper() + key[1:]))

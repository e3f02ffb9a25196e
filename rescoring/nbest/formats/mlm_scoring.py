"""The lists of mlm-scoring (Salazar et al., 2020): one JSON object, with a key for each utterance."""

import json
from collections.abc import Iterator
from typing import Any

from rescoring.nbest.formats import documents
from rescoring.nbest.formats.base import ListSource
from rescoring.nbest.formats.documents import HYPOTHESIS_KEYS, JsonFormat, other_keys
from rescoring.nbest.order import ListOrder
from rescoring.nbest.sentences import SentenceList


class MlmScoring(JsonFormat):
    is_speech = True
    list_order = ListOrder.NUMBERED
    telling_key = rb'"hyp_\d+"\s*:'

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        stream = source.stream
        place, document = str(stream.path), documents.parsed(stream, stream.whole(), loads=_loads)
        with documents.shaped_like('"ID": {"hyp_1": {"score": -3.2, "text": "..."}}', stream):
            for utterance, entry in document.items():
                yield _sentence(place, utterance, entry)


def _loads(data: bytearray) -> Any:
    return json.loads(data.decode(), object_pairs_hook=documents.without_repeats)


def _sentence(place: str, utterance: str, entry: dict[str, Any]) -> SentenceList:
    keys = sorted(sorted(key for key in entry if key.startswith("hyp_")), key=len)  # hyp_10 is last
    hypotheses = [entry[key] for key in keys]
    scores = [hypothesis.get("score") for hypothesis in hypotheses]
    with_more = hypotheses if set().union(*hypotheses) - {"text", "score"} else []
    return SentenceList(
        place,
        utterance,
        documents.encoded([hypothesis["text"] for hypothesis in hypotheses]),
        None if scores.count(None) == len(scores) else scores,
        references=documents.listed_references(entry.get("ref")),
        other_keys=other_keys(entry, {"ref", *keys}),
        other_hypothesis_keys=[other_keys(each, ("text", "score"), HYPOTHESIS_KEYS) for each in with_more],
    )

"""ESPnet1's data.json after decoding with --nbest: one object, with each utterance under "utts"."""

from collections.abc import Iterator

from cslm.disk.stream import Stream
from cslm.text.units import STARTS_WORD
from rescoring.nbest.formats import documents
from rescoring.nbest.formats.records import NOTHING_HEARD, Hypotheses, Record, RecordFormat
from rescoring.nbest.order import ListOrder
from rescoring.nbest.sentences import finite


class Espnet1(RecordFormat):
    is_speech = True
    list_order = ListOrder.NUMBERED
    telling_key = rb'"utts"\s*:\s*\{'
    example = '{"utts": {"ID": {"output": [{"rec_text": "...<eos>", "score": -3.2, "text": "reference"}]}}}'
    list_keys = ("output",)

    def records(self, stream: Stream) -> Iterator[tuple[int | None, Record]]:
        """Each utterance, with its key as its id. Every hypothesis has a copy of the reference."""
        for line, document in documents.records_in(stream):
            with documents.shaped_like(self.example, stream, line):
                for name, entry in document["utts"].items():
                    reference = entry["output"][0].get("text") if entry["output"] else None
                    yield line, entry | {"id": name, "ref": reference}

    def hypotheses(self, record: Record) -> Hypotheses:
        if not (outputs := record["output"]):
            return NOTHING_HEARD
        return Hypotheses(list(map(_words, outputs)), finite([each["score"] for each in outputs]))


def _words(output: Record) -> str:
    """`rec_text` is the tokens with nothing between them, which runs them together where they are words."""
    text, tokens = output["rec_text"], output.get("rec_token", "")
    is_unmarked = " " not in text and STARTS_WORD not in text
    if is_unmarked and " " in output.get("text", "") and output["text"] == output.get("token"):
        text = tokens
    return text.replace("<eos>", "").replace(STARTS_WORD, " ")

"""The manifest that NeMo's transcribe_speech.py writes, with each utterance's beams inside it."""

from collections.abc import Iterator
from pathlib import Path

from rescoring.nbest.formats.base import ListSource
from rescoring.nbest.formats.records import NOTHING_HEARD, Hypotheses, Record, RecordFormat
from rescoring.nbest.sentences import SentenceList, finite


class NemoManifest(RecordFormat):
    is_speech = True
    own_keys = ("manifest",)
    telling_key = rb'"beams"\s*:\s*\[\s*\['
    example = '{"text": "reference", "beams": [["first", -3.2], ["second", -4.1]]}'
    list_keys = ("beams",)
    id_keys = ()  # the utterances are numbered, as in NeMo's table of beams
    reference_keys = ("text",)

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        manifest = source.reading.manifest
        if manifest and Path(manifest).resolve() != Path(source.path).resolve():
            raise source.error(
                "is itself a manifest; leave out manifest=, and give other references as refs="
            )
        return super().sentences(source)

    def hypotheses(self, record: Record) -> Hypotheses:
        if not (beams := record["beams"]):
            return NOTHING_HEARD
        return Hypotheses([text for text, _ in beams], finite([score for _, score in beams]))

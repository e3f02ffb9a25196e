"""HypR's lists (Wang et al., 2023): ESPnet's weighted sum of natural logs, and each of its parts."""

from rescoring.nbest.formats.records import Hypotheses, Record, RecordFormat
from rescoring.nbest.sentences import finite

_PARTS = {"att_score": "Attention0", "ctc_score": "CTC0", "lm_score": "LM0"}


class HypR(RecordFormat):
    is_speech = True
    telling_key = rb'"hyps"\s*:\s*\[\s*"'
    example = '{"utt_id": "u1", "ref": "reference", "hyps": ["first", "second"], "score": [-3.2, -4.1]}'
    list_keys = ("hyps", "score", *_PARTS)
    id_keys = ("utt_id", "id")

    def hypotheses(self, record: Record) -> Hypotheses:
        parts = {name: finite(record[key]) for key, name in _PARTS.items() if record.get(key)}
        return Hypotheses(record["hyps"], finite(record["score"]) if "score" in record else None, parts)

"""Sockeye's JSON with --nbest-size. Its scores are costs: -ln of the probability, over a length penalty."""

import math

from rescoring.nbest.formats.records import Hypotheses, Record, RecordFormat
from rescoring.nbest.sentences import finite


class Sockeye(RecordFormat):
    telling_key = rb'"translations"\s*:\s*\[\s*"'
    example = '{"translations": ["first", "second"], "scores": [[0.31], [0.74]]}'
    list_keys = ("translations", "scores", "translation", "score")
    id_keys = ("sentence_id",)

    def hypotheses(self, record: Record) -> Hypotheses:
        if "translations" not in record:  # a list of one; that of an empty line has the score -Infinity
            cost = record["score"]
            return Hypotheses([record["translation"]], [0.0 - cost if math.isfinite(cost) else 0.0])
        # Version 3 gives a cost for each factor of the target. The first is the one that it ranks by.
        costs = [each[0] if isinstance(each, list) else each for each in record["scores"]]
        return Hypotheses(record["translations"], finite([0.0 - cost for cost in costs]))

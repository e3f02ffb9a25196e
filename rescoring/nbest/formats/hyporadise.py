"""HyPoradise's lists, which are the usual form of Whisper's, as JSON and as CSV.

The list is `input` or `hypothesis`. Or, as in H2T-LoRA's prompts, `input1` is the best hypothesis and
`input2` has the others, each ended by a full stop. The key `hypothesis` is not checked against any source.
"""

import json
import re
from collections.abc import Iterator

from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.nbest.formats import documents
from rescoring.nbest.formats.base import ListSource
from rescoring.nbest.formats.records import Hypotheses, Record, RecordFormat, first_key
from rescoring.nbest.formats.table.header import Table
from rescoring.nbest.sentences import finite

_STOP = re.compile(r"\.(?:\s|$)|\n")  # ends each hypothesis where they are joined into one string


class HyPoradise(RecordFormat):
    is_speech = True
    is_array = True
    telling_key = rb'"(input"\s*:\s*\[|input1"\s*:|hypothesis"\s*:\s*\[)'
    example = '{"input": ["first", "second"], "output": "reference"}'
    id_keys = ()
    reference_keys = ("output", "transcription", "ground_truth")

    def hypotheses(self, record: Record) -> Hypotheses:
        list_key, *_, score_key = self._keys_read(record)
        texts = _of_prompt(record["input1"], record["input2"]) if list_key == "input1" else record[list_key]
        scores = record.get(score_key)
        return Hypotheses(texts, scores and finite(scores))

    def labels(self, record: Record) -> tuple[str | None, list[str], Record]:
        key = first_key(record, self.reference_keys) or "output"
        others = documents.other_keys(record, (key, *self._keys_read(record)))
        return None, documents.listed_references(record.get(key)), others

    def _keys_read(self, record: Record) -> tuple[str, ...]:
        """Those of the hypotheses, and then that of their scores."""
        score_key = "score" if "score" in record else "am_score"
        for key in ("input", "hypothesis"):
            if isinstance(record.get(key), list):
                return key, score_key
        return "input1", "input2", score_key


class HyPoradiseCsv(HyPoradise):
    """`source` has all the hypotheses, `target` the reference, and `best_hypo` the first again."""

    telling_key = rb"\A(?!)"  # it is no JSON
    example = "'first. second. ,reference,first', under the header 'source,target,best_hypo'"

    def recognises(self, source: ListSource) -> bool:
        return Table.with_header(source, _is_header) is not None

    def records(self, stream: Stream) -> Iterator[tuple[int | None, Record]]:
        for line, row in Table.read(stream, _is_header, "source, target and best_hypo").records():
            with documents.shaped_like(self.example, stream, line):
                texts = _separated(row.pop("source"))
                _check_has_no_stop(row.pop("best_hypo"))
                scores = {"score": json.loads(row.pop("score"))} if "score" in row else {}
                record = {"input": texts, "output": row.pop("target", None)} | scores
            yield line, row | record


def _is_header(names: list[str]) -> bool:
    return "source" in names and "best_hypo" in names


def _of_prompt(best: str, others: str | list[str]) -> list[str]:
    """The prompt of a language model has the best hypothesis apart, and may end each with a full stop."""
    if isinstance(others, list):
        return [best, *others]
    best = best.strip().removesuffix(".")
    _check_has_no_stop(best)
    return [best, *_separated(others)]


def _separated(joined: str) -> list[str]:
    *texts, rest = _STOP.split(joined.strip())
    return [*texts, rest] if rest else texts


def _check_has_no_stop(best: str) -> None:
    if _STOP.search(best.strip().removesuffix(".")):
        raise InputError(
            f"full stops divide its hypotheses, but {best[:60]!r} has one of its own; "
            'give them as JSON, with {"input": ["first", "second"]}'
        )

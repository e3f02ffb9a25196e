"""Scoring a file of hypotheses."""

from collections.abc import Sequence
from typing import Any

from cslm.files import FilePath
from cslm.strings import Strings
from rescoring import metrics


def evaluate(
    hyp: FilePath, refs: FilePath | Sequence[FilePath], *, tokenize: str = "none", ignore_case: bool = False
) -> dict[str, Any]:
    """The "bleu", its sacrebleu "signature" and the "wer" of a file with one hypothesis a line."""
    hypotheses = Strings.read(hyp)
    references = metrics.read_references(refs, [str(line) for line in range(len(hypotheses))])
    return metrics.evaluate(hypotheses, references, tokenize, ignore_case)

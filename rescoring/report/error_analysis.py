"""What a run that was tuned for WER or CER reports beyond its scores."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from cslm.arrays.strings import Strings
from rescoring.hotwords.matching import HotWords
from rescoring.metrics.alignments import ErrorCounts
from rescoring.metrics.error_rates import ErrorRate, Wer
from rescoring.metrics.references import References
from rescoring.metrics.tables import Table
from rescoring.report.hot_words import HotWordErrors, as_compared, hot_word_errors, hot_word_table
from rescoring.report.systems import FIRST_PASS, RESCORED, label_of
from rescoring.report.word_errors import WordChanges, word_changes


class ErrorAnalysis(NamedTuple):
    """The errors of all systems on one list."""

    counts: dict[str, ErrorCounts]  # by system, in the units of the metric that was tuned for
    words: WordChanges  # from the first pass to the rescored system
    hotwords: dict[str, HotWordErrors]  # by system; empty without hot words

    def figures(self) -> dict[str, Any]:
        return {"errors": self.counts, **({"hotwords": self.hotwords} if self.hotwords else {})}

    def hot_word_table(self) -> Table:
        return hot_word_table({label_of(system): own for system, own in self.hotwords.items()})


def analyse_errors(
    outputs: Mapping[str, Strings],
    references: References,
    target: ErrorRate,
    hotwords: Sequence[HotWords] | None = None,
) -> ErrorAnalysis:
    """Align each system's output with the references. Sentences without a list count as deleted.

    Args:
        outputs: By system, its text for each list. `FIRST_PASS` and `RESCORED` are needed.
        references: Those of the lists.
        target: The metric in whose units the errors are counted. Fixed words and hot words are WER's.
        hotwords: Those of each list, and then of each sentence without one.
    """
    wer, lost = Wer(target.conventions), [""] * len(references.undecoded)
    references = References.of([*references.by_sentence(), *references.undecoded.values()])
    hotwords = hotwords and as_compared(hotwords, wer)
    counts, errors, on_hotwords = {}, {}, {}
    for system, output in outputs.items():
        texts = Strings.of(chain(output, lost))
        words = wer.align(texts, references)
        counts[system] = (words if isinstance(target, Wer) else target.align(texts, references)).counts()
        if system in (FIRST_PASS, RESCORED):
            errors[system] = words.errors()
        if hotwords:
            on_hotwords[system] = hot_word_errors(words, hotwords)
    return ErrorAnalysis(counts, word_changes(errors[FIRST_PASS], errors[RESCORED]), on_hotwords)

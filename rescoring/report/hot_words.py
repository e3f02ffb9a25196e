"""Errors on hot words and on the others: B-WER and U-WER (Le et al., 2021)."""

from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import TypedDict

import numpy as np

from rescoring.hotwords.matching import HotWord, HotWords
from rescoring.metrics.alignments import Alignment
from rescoring.metrics.metric import Metric
from rescoring.metrics.tables import Table, rate_cell
from rescoring.metrics.words import Words


class HotWordErrors(TypedDict):
    """An error belongs to the reference's word, and an insertion to the word that was inserted."""

    errors: int
    words: int  # of the references, that are hot words or parts of them
    other_errors: int
    other_words: int


def as_compared(hotwords: Sequence[HotWords], metric: Metric) -> list[HotWords]:
    """Each sentence's hot words as `metric` spells them, so that "Mr. Grey" is found in "mister gray"."""
    lists = dict.fromkeys(hotwords)
    texts = list(dict.fromkeys(word.text for each in lists for word in each.words))
    spelled = {text: HotWord(" ".join(units)) for text, units in zip(texts, metric.units(texts), strict=True)}
    respelled = {each: HotWords(spelled[word.text] for word in each.words) for each in lists}
    return [respelled[each] for each in hotwords]


def hot_word_errors(alignment: Alignment, hotwords: Sequence[HotWords]) -> HotWordErrors:
    """Divide the errors of an `alignment` of words. `hotwords` has each sentence's, from `as_compared`."""

    def are_hot(side: Words) -> np.ndarray:
        words, spans = alignment.vocabulary[side.ids].tolist(), pairwise(side.offsets.tolist())
        marks = (own.marks(words[start:end]) for own, (start, end) in zip(hotwords, spans, strict=True))
        return np.fromiter(chain.from_iterable(marks), bool)

    said, written = are_hot(alignment.references), are_hot(alignment.hypotheses)
    errors = np.append(said[alignment.is_missed], written[alignment.is_inserted])
    return HotWordErrors(
        errors=int(errors.sum()),
        words=int(said.sum()),
        other_errors=int((~errors).sum()),
        other_words=int((~said).sum()) + alignment.omitted,
    )


def hot_word_table(systems: Mapping[str, HotWordErrors]) -> Table:
    """A row for each system, by its label. A cell's second line has the counts."""
    rows = [
        [label, rate_cell(own["errors"], own["words"]), rate_cell(own["other_errors"], own["other_words"])]
        for label, own in systems.items()
    ]
    return ["", "WER on hot words", "on the others"], rows

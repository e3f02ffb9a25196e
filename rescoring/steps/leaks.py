"""References that stand in a run's training text, and would make its gain look larger than it is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cslm.arrays.ragged import distinct_sentences, row_numbers, sentences_of
from cslm.decisions import announce
from cslm.errors import InputError
from cslm.text import Text
from cslm.training_text import shared_sentences
from rescoring.metrics import References


class LeakCheck:
    """A text that holds most of a part's references loses those lines. A few recur in any language."""

    def __init__(self, references: Mapping[str, References], keep_references: bool = False) -> None:
        self._references, self._keep_references = references, keep_references
        # For each part: which sentences have a reference that a model has learnt from.
        self.seen = {part: np.zeros(len(each), bool) for part, each in references.items()}

    def cleaned(self, texts: Sequence[Text], key: str) -> list[Text]:
        """The corpora that `key` names, without the lines that leak."""
        kept = np.split(self.kept_lines(Text.join(texts), key), np.cumsum(list(map(len, texts)))[:-1])
        if not all(map(np.any, kept)):
            raise _nothing_left(key)
        return [
            text if own.all() else _lines_of(text, np.flatnonzero(own))
            for text, own in zip(texts, kept, strict=True)
        ]

    def kept_lines(self, text: Text, key: str) -> np.ndarray:
        kept = np.ones(len(text), bool)
        for part, references in self._references.items():
            wanted = Text.of(references.texts)
            lines, found = shared_sentences(text, wanted)
            sentences = np.bincount(row_numbers(references.offsets), found, len(references)) > 0
            count = f"{key}: holds {sentences.sum()} of {part}'s {len(references)} references"
            if _are_most(sentences, wanted, references) and not self._keep_references:
                announce(
                    f"{count}, so {lines.sum()} of its lines are left out (keep_references=true keeps them)"
                )
                kept &= ~lines
            elif sentences.any():
                announce(f"{count}, so the gain on the other sentences is reported too")
                self.seen[part] |= sentences
        if not kept.any():
            raise _nothing_left(key)
        return kept


def _are_most(sentences: np.ndarray, wanted: Text, references: References) -> bool:
    """Equal sentences count once, or a conversation's many "yes" would look like a leak."""
    _, numbers = distinct_sentences(sentences_of(wanted, references.offsets[:-1]))
    return 2 * len(np.unique(numbers[sentences])) > len(np.unique(numbers))


def _lines_of(text: Text, rows: np.ndarray) -> Text:
    return replace(sentences_of(text, rows), sources=text.sources and text.sources.take(rows)).compacted()


def _nothing_left(key: str) -> InputError:
    return InputError(
        f"{key}: has a file of nothing but dev's or test's references, which would flatter the gain; "
        "give other text, or keep_references=true"
    )

"""References that stand in a run's training text, and would make its gain look larger than it is."""

from collections.abc import Mapping, Sequence

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.corpus import Corpus
from cslm.text.overlap import are_most, shared_sentences, with_lines
from cslm.text.selections import sentences_of
from cslm.text.sentences import Text
from rescoring.metrics.references import References


class LeakCheck:
    """A text that holds most of a part's references loses those lines. A few recur in any language."""

    def __init__(self, references: Mapping[str, References], keep_references: bool = False) -> None:
        self._references, self.keeps_references = references, keep_references
        # For each part, once a text is checked: which sentences have a reference that a model learns from.
        self.seen: dict[str, np.ndarray] = {}

    def protects(self, part: str) -> bool:
        """Whether the `part` is scored, and its references are to be kept out of training."""
        return part in self._references and not self.keeps_references

    def cleaned(self, texts: Sequence[Corpus], key: str) -> list[Corpus]:
        """The corpora that `key` names, without the lines that leak."""
        kept = with_lines(texts, self.kept_lines(Corpus.join(texts), key))
        if not all(map(len, kept)):
            raise _nothing_left(key)
        return kept

    def kept_lines(self, text: Text | Corpus, key: str) -> np.ndarray:
        text = Corpus.of(text) if isinstance(text, Text) else text
        kept = np.ones(len(text), bool)
        for part, references in self._references.items():
            seen = self.seen.setdefault(part, np.zeros(len(references), bool))
            wanted = Text.of(references.texts)
            lines, found = shared_sentences(text, wanted)
            sentences = np.bincount(row_numbers(references.offsets), found, len(references)) > 0
            count = f"{key}: holds {sentences.sum()} of {part}'s {len(references)} references"
            firsts = sentences_of(wanted, references.offsets[:-1])
            if are_most(sentences, firsts) and not self.keeps_references:
                announce(
                    f"{count}, so {lines.sum()} of its lines are left out (keep_references=true keeps them)"
                )
                kept &= ~lines
            elif sentences.any():
                announce(f"{count}, so the gain on the other sentences is reported too")
                seen |= sentences
        if not kept.any():
            raise _nothing_left(key)
        return kept


def _nothing_left(key: str) -> InputError:
    return InputError(
        f"{key}: has a file of nothing but dev's or test's references, which would flatter the gain; "
        "give other text, or keep_references=true"
    )

"""Held-out sentences that stand in a training text, and make a model look better than it is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cslm.runtime.decisions import announce
from cslm.text.selections import distinct_sentences, sentences_of
from cslm.text.sentences import Text
from cslm.text.units import Units

_BARE = Units(lowercase=True, join_subwords=True, unescape=True, characters=True, strip_punctuation=True)


def shared_sentences(text: Text, other: Text) -> tuple[np.ndarray, np.ndarray]:
    """A mask for each text, of the sentences that the other has too, whatever their case and tokens."""
    both = _BARE.applied(Text.join([replace(text, sources=None), replace(other, sources=None)]))
    _, numbers = distinct_sentences(both)
    own, others = np.split(numbers, [len(text)])
    has_words = np.split(both.lengths > 0, [len(text)])
    return np.isin(own, others) & has_words[0], np.isin(others, own) & has_words[1]


def sentence_numbers(text: Text) -> np.ndarray:
    """A number for each sentence, which is the same for those that differ only in case and tokens."""
    return distinct_sentences(_BARE.applied(replace(text, sources=None)))[1]


def are_most(is_chosen: np.ndarray, text: Text) -> bool:
    """Whether a mask chooses most of the text's distinct sentences. A conversation has many a "yes"."""
    _, numbers = distinct_sentences(text)
    return 2 * len(np.unique(numbers[is_chosen])) > len(np.unique(numbers))


def with_lines(texts: Sequence[Text], is_kept: np.ndarray) -> list[Text]:
    """Each text with only its kept lines. `is_kept` runs through all of them in turn."""
    parts = np.split(is_kept, np.cumsum(list(map(len, texts)))[:-1])
    return [_with_rows(text, np.flatnonzero(part)) for text, part in zip(texts, parts, strict=True)]


def _with_rows(text: Text, rows: np.ndarray) -> Text:
    sources = text.sources and text.sources.take(rows)
    return text if len(rows) == len(text) else replace(sentences_of(text, rows), sources=sources).compacted()


def without_dev(texts: Sequence[Text], dev: Text) -> Sequence[Text]:
    """The corpora without dev's sentences, if they hold most of those: early stopping needs unseen ones."""
    lines, found = shared_sentences(Text.join(texts), dev)
    if not are_most(found, dev):
        return texts
    count = f"train.text: holds {found.sum()} of dev's {len(dev)} sentences"
    others = with_lines(texts, ~lines)
    if any(2 * len(rest) < len(text) for rest, text in zip(others, texts, strict=True)):
        announce(f"{count} and little else, so dev's perplexity is that of training, not of unseen text")
        return texts
    announce(f"{count}, so {lines.sum()} of its lines are left out (keep_references=true keeps them)")
    return others

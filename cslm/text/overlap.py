"""Held-out sentences that stand in a training text, and make a model look better than it is."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cslm.arrays.ragged import ranges
from cslm.arrays.spans import distinct_spans, offsets_of
from cslm.runtime.decisions import announce
from cslm.text.corpus import Corpus
from cslm.text.selections import distinct_sentences, sentences_of
from cslm.text.sentences import Text
from cslm.text.units import Units, has_subwords

_BARE = Units(lowercase=True, join_subwords=True, unescape=True, characters=True, strip_punctuation=True)


def shared_sentences(corpus: Corpus, other: Text) -> tuple[np.ndarray, np.ndarray]:
    """A mask for each text, of the sentences that the other has too, whatever their case and tokens."""
    if has_subwords(corpus.vocabulary.words):
        corpus = corpus.in_units(Units(join_subwords=True))
    # Sentence i of `forms` is the bare form of the corpus's word i, so that each word is respelled once.
    size = len(corpus.vocabulary)
    each_word = Text(corpus.vocabulary, np.arange(size, dtype=np.int32), np.arange(size + 1))
    both = Text.join([replace(_BARE, join_subwords=False).applied(each_word), _bare(other)])
    forms, other = both.part(slice(0, size)), both.part(slice(size, len(both)))
    form_lengths, is_shared, is_found = forms.lengths, [np.zeros(0, bool)], np.zeros(len(other), bool)
    for block in corpus.blocks():
        lengths = form_lengths[block.tokens]
        tokens = np.concatenate([other.tokens, forms.tokens[ranges(forms.offsets[block.tokens], lengths)]])
        offsets = np.concatenate([other.offsets[:-1], other.offsets[-1] + offsets_of(lengths)[block.offsets]])
        others, own = np.split(distinct_spans(tokens, offsets[:-1], offsets[1:])[1], [len(other)])
        is_shared.append(np.isin(own, others[other.lengths > 0]))
        is_found |= np.isin(others, own[is_shared[-1]])
    return np.concatenate(is_shared), is_found


def _bare(text: Text) -> Text:
    return _BARE.applied(replace(text, sources=None))


def sentence_numbers(text: Text) -> np.ndarray:
    """A number for each sentence, which is the same for those that differ only in case and tokens."""
    return distinct_sentences(_bare(text))[1]


def are_most(is_chosen: np.ndarray, text: Text) -> bool:
    """Whether a mask chooses most of the text's distinct sentences. A conversation has many a "yes"."""
    _, numbers = distinct_sentences(text)
    return 2 * len(np.unique(numbers[is_chosen])) > len(np.unique(numbers))


def with_lines(corpora: Sequence[Corpus], is_kept: np.ndarray) -> list[Corpus]:
    """Each corpus with only its kept lines. `is_kept` runs through all of them in turn."""
    parts = np.split(is_kept, np.cumsum(list(map(len, corpora)))[:-1])
    return list(map(_with_own_lines, corpora, parts))


def _with_own_lines(corpus: Corpus, is_kept: np.ndarray) -> Corpus:
    def shortened(block: Text) -> Text:
        nonlocal is_kept
        own, is_kept = np.split(is_kept, [len(block)])
        return with_rows(block, np.flatnonzero(own))

    return corpus if is_kept.all() else corpus.rewritten(shortened)


def with_rows(text: Text, rows: np.ndarray) -> Text:
    """The sentences with these ascending numbers, with their sources, and with only their own words."""
    sources = text.sources and text.sources.take(rows)
    return text if len(rows) == len(text) else replace(sentences_of(text, rows), sources=sources).compacted()


def without_dev(texts: Sequence[Corpus], dev: Text) -> Sequence[Corpus]:
    """The corpora without dev's sentences, if they hold most of those: early stopping needs unseen ones."""
    lines, found = shared_sentences(Corpus.join(texts), dev)
    if not are_most(found, dev):
        return texts
    count = f"train.text: holds {found.sum()} of dev's {len(dev)} sentences"
    others = with_lines(texts, ~lines)
    if any(2 * len(rest) < len(text) for rest, text in zip(others, texts, strict=True)):
        announce(f"{count} and little else, so dev's perplexity is that of training, not of unseen text")
        return texts
    announce(f"{count}, so {lines.sum()} of its lines are left out (keep_references=true keeps them)")
    return others

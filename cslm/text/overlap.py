"""Held-out sentences that stand in a training text, and make a model look better than it is."""

from collections.abc import Sequence, Sized
from dataclasses import replace

import numpy as np

from cslm.arrays.ragged import ranges, row_numbers
from cslm.arrays.spans import distinct_spans, offsets_of
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.corpus import Corpus
from cslm.text.selections import distinct_sentences, sentences_of
from cslm.text.sentences import Text
from cslm.text.units import Units, has_subwords

_BARE = Units(lowercase=True, join_subwords=True, unescape=True, characters=True, strip_punctuation=True)
# Where dev is cut down: the share of the training text that it takes, and a size that it need not pass.
_HELD_OUT_SHARE, _ENOUGH_SENTENCES = 0.1, 1000
# With more copies of each, dev was not copied from the text. Its sentences recur, and will in new text too.
_MOST_COPIES = 2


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
    return list(map(_with_own_lines, corpora, by_corpus(is_kept, corpora)))


def by_corpus(values: np.ndarray, corpora: Sequence[Sized]) -> list[np.ndarray]:
    """Each corpus's part of the `values`, which run through the lines of all of them in turn."""
    return np.split(values, np.cumsum(list(map(len, corpora)))[:-1])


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


def apart_from_dev(texts: Sequence[Corpus], dev: Text) -> tuple[list[Corpus], Text]:
    """The corpora and dev as `held_apart` leaves them, since early stopping needs unseen sentences."""
    is_learnt, is_dev = held_apart(texts, dev, np.arange(len(dev) + 1), "train.text")
    return with_lines(texts, is_learnt), with_rows(dev, np.flatnonzero(is_dev))


def held_apart(
    texts: Sequence[Corpus], dev: Text, offsets: np.ndarray, key: str, part: str = "dev"
) -> tuple[np.ndarray, np.ndarray]:
    """Decide what training and dev each keep, if the training text holds most of dev's sentences.

    Training loses those lines. If they are most of one of its files, dev gives up most of them instead.

    Args:
        texts: The training corpora.
        dev: The text that should be held out.
        offsets: Dev's sentence i has the lines from `offsets[i]` to the next, such as its references.
        key: What messages call the corpora.
        part: What messages call dev.

    Returns:
        A mask of the lines that training keeps, of all the corpora in turn, and one of dev's sentences.
    """
    whole, owners, firsts = Corpus.join(texts), row_numbers(offsets), sentences_of(dev, offsets[:-1])
    lines, found = shared_sentences(whole, dev)
    is_found = np.bincount(owners, found, len(firsts)) > 0
    all_lines, all_of_dev = np.ones(len(lines), bool), np.ones(len(firsts), bool)
    if not are_most(is_found, firsts):
        return all_lines, all_of_dev
    count, opt_out = (
        f"{key}: holds {is_found.sum()} of {part}'s {len(firsts)} sentences",
        "keep_references=true",
    )
    if not any(2 * own.sum() > len(own) for own in by_corpus(lines, texts)):
        announce(f"{count}, so {lines.sum()} of its lines are left out ({opt_out} keeps them)")
        return ~lines, all_of_dev
    if lines.sum() > _MOST_COPIES * len(np.unique(sentence_numbers(dev)[found])):
        announce(f"{count}, and repeats them as a fixed set of phrases does, so they are all learnt")
        return all_lines, all_of_dev

    numbers = sentence_numbers(firsts)
    distinct = np.unique(numbers[is_found])
    step = max(2, round(lines.mean() / _HELD_OUT_SHARE), len(distinct) // _ENOUGH_SENTENCES)
    is_dev = ~is_found | np.isin(numbers, distinct[::step])
    lines, _ = shared_sentences(whole, sentences_of(dev, np.flatnonzero(is_dev[owners])))
    if any(own.all() for own in by_corpus(lines, texts)):
        raise InputError(
            f"{count}, and has a file with nothing else to learn; give held-out text as {part}, or {opt_out}"
        )
    announce(
        f"{count} and little else, so only {is_dev.sum()} of them serve as {part}, and those are not learnt "
        f"({opt_out} uses all for both)"
    )
    return ~lines, is_dev

"""Hypotheses that the decoder did not list: how learnt corrections and hot words add them to its lists."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import ranges, row_numbers
from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from rescoring.nbest.lists import (
    CHARACTER_PENALTY,
    DECIMALS,
    WORD_PENALTY,
    NBest,
    SparseFeatures,
    character_counts,
    word_counts,
)

# Takes lists, and returns them with any hypotheses that it adds, and with its own features for every row.
# What a list gains must depend on that list alone, so that a run, a window and a request all choose alike.
Proposer = Callable[[NBest], NBest]

_LENGTHS = {WORD_PENALTY: word_counts, CHARACTER_PENALTY: character_counts}


class Edit(NamedTuple):
    """One change to a hypothesis, for people to read."""

    heard: str  # the words that were taken out, if any
    written: str  # those that were put in their place, if any
    source: str  # what suggested it, such as "table" or "hot word"


class Proposal(NamedTuple):
    """A hypothesis to add to the list that holds the row `parent`, whose scores it takes over."""

    parent: int
    text: str
    edits: tuple[Edit, ...]  # at least one; they come after any that made the parent
    features: Mapping[str, float] | None = None  # values that differ from the parent's, by existing label


def proposed(nbest: NBest, proposers: Iterable[Proposer]) -> NBest:
    """The lists after each of the `proposers` in turn."""
    for proposer in proposers:
        nbest = proposer(nbest)
    return nbest


def with_proposals(nbest: NBest, proposals: Iterable[Proposal]) -> NBest:
    """The lists with the `proposals` at their ends, so that ties go to what the decoder listed.

    A proposal has its parent's total and features, but its own length. One whose text its list has already is
    left out.
    """
    lists = row_numbers(nbest.offsets)
    if not (new := _new_ones(nbest, lists, proposals)):
        return nbest
    parents, texts = np.array([each.parent for each in new]), Strings.of(each.text for each in new)
    features = nbest.features[parents]
    for label in _LENGTHS.keys() & nbest.names.keys():
        growth = _LENGTHS[label](texts) - _LENGTHS[label](nbest.texts.take(parents))
        features[:, nbest.names[label].start] -= growth
    edits = np.empty(len(nbest) + len(new), object)
    edits.fill(())
    if nbest.edits is not None:
        edits[: len(nbest)] = nbest.edits
    for row, each in enumerate(new):
        edits[len(nbest) + row] = (*edits[each.parent], *each.edits)
        for label, value in (each.features or {}).items():
            features[row, nbest.names[label].start] = round(value, DECIMALS)

    rows = np.concatenate([np.arange(len(nbest)), parents])
    order = np.argsort(lists[rows], kind="stable")
    plain = replace(nbest, source=None, annotations=None, sparse=None)
    return replace(
        plain.gathered(rows[order], nbest.ids, offsets_of(np.bincount(lists[rows]))),
        texts=_joined(nbest.texts, texts).take(order),
        features=np.vstack([nbest.features, features])[order],
        sparse=nbest.sparse and _inherited(nbest.sparse, rows[order]),
        edits=edits[order],
    )


def _new_ones(nbest: NBest, lists: np.ndarray, proposals: Iterable[Proposal]) -> Sequence[Proposal]:
    new = []
    texts: dict[int, set[str]] = {}
    for proposal in proposals:
        if (number := int(lists[proposal.parent])) not in texts:
            texts[number] = set(nbest.texts.take(slice(*nbest.offsets[number : number + 2])))
        if proposal.text not in texts[number]:
            texts[number].add(proposal.text)
            new.append(proposal)
    return new


def _joined(first: Strings, second: Strings) -> Strings:
    shift = len(first.data)
    starts, ends = np.append(first.starts, second.starts + shift), np.append(first.ends, second.ends + shift)
    return Strings(np.append(first.data, second.data), starts, ends)


def _inherited(sparse: SparseFeatures, rows: np.ndarray) -> SparseFeatures:
    """The entries of these `rows`, which may repeat."""
    starts = np.searchsorted(sparse.rows, rows)
    counts = np.searchsorted(sparse.rows, rows, "right") - starts
    entries, owners = ranges(starts, counts), np.repeat(np.arange(len(rows)), counts)
    return SparseFeatures(sparse.names, owners, sparse.numbers[entries], sparse.values[entries])

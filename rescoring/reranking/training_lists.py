"""Lists with references that a run learns from, and their folds."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.overlap import sentence_numbers
from cslm.text.sentences import Text
from rescoring.metrics.references import References
from rescoring.nbest.lists import NBest
from rescoring.reranking.leaks import LeakCheck

FOLDS = 5
FEWEST_LISTS = 20  # with fewer, a held-out fifth shows nothing


class TrainingLists(NamedTuple):
    nbest: NBest
    references: References
    folds: np.ndarray | None  # each list's, from 0; None if they are too few to hold any out

    @classmethod
    def of(cls, nbest: NBest, references: References, others: Mapping[str, NBest], leaks: LeakCheck) -> Self:
        """Check the lists, and divide them into folds.

        Args:
            nbest: The lists of `train.nbest`.
            references: Those of its sentences.
            others: The lists of test and of any dev, by part. They must be of other utterances.
            leaks: Knows their references.
        """
        is_shared = _shared_lists(nbest, others, leaks)
        if not any(map(str.strip, references.texts)):
            raise InputError("train.nbest: its references are all blank; give the transcripts as train.refs=")
        nbest, references = _without(np.flatnonzero(is_shared), nbest, references)
        is_leak = ~leaks.kept_lines(Text.of(references.texts), "train.nbest")
        nbest, references = _without(row_numbers(references.offsets)[is_leak], nbest, references)
        firsts = Text.of(references.texts.take(references.offsets[:-1]))
        groups = np.arange(len(references)) if leaks.keeps_references else sentence_numbers(firsts)
        return cls(nbest, references, _folds(groups))

    @property
    def shortage(self) -> str:
        """Why there are no folds."""
        count = len(self.references)
        if count < FEWEST_LISTS:
            return f"train.nbest: has too few lists to hold any out, {count} where {FEWEST_LISTS} are needed"
        return (
            f"train.nbest: its {count} lists have fewer than {FEWEST_LISTS} different references, too few to "
            "hold any out (keep_references=true lets a sentence be in several folds)"
        )

    def text(self, are_chosen: np.ndarray | None = None) -> Text:
        """The references of the chosen lists, or of all."""
        rows = slice(None) if are_chosen is None else are_chosen[row_numbers(self.references.offsets)]
        return Text.of(
            self.references.texts.take(np.arange(len(self.references.texts))[rows])
        ).without_blanks()


def _folds(groups: np.ndarray) -> np.ndarray | None:
    """Stretches of the file, so that a speaker's or a document's lists are mostly held out together.

    The lists of one group, such as all the readings of one sentence, go with the first of them.
    """
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[places] * FOLDS // len(firsts) if len(firsts) >= FEWEST_LISTS else None


def _without(numbers: np.ndarray, nbest: NBest, references: References) -> tuple[NBest, References]:
    kept, texts = np.setdiff1d(np.arange(len(references)), numbers), references.by_sentence()
    return nbest.of_sentences(kept) if len(numbers) else nbest, References.of(texts[each] for each in kept)


def _shared_lists(nbest: NBest, others: Mapping[str, NBest], leaks: LeakCheck) -> np.ndarray:
    """Which training lists to leave out, as the very lists of test or dev. Too many are refused."""
    own, is_left_out = _fingerprints(nbest), np.zeros(len(nbest.ids), bool)
    # One hypothesis without a score is the same in any two utterances of a common sentence.
    is_telling = (np.diff(nbest.offsets) > 1) | (nbest.totals[nbest.offsets[:-1]] != 0)
    for part, lists in others.items():
        theirs = set(_fingerprints(lists))
        shared = len(theirs.intersection(own))
        found = f"train.nbest: {shared} of its lists are the same as those of {part}.nbest"
        is_shared = is_telling & [each in theirs for each in own]
        if leaks.protects(part):
            is_left_out |= is_shared
        if 2 * shared > len(theirs) or 2 * is_left_out.sum() > len(own):
            remedy = "leave dev.nbest out" if part == "dev" else "train on other utterances"
            raise InputError(f"{found}, so the run would be scored on what it has learnt; {remedy}")
        if (is_shared & is_left_out).any():
            announce(f"{found}, so they are left out (keep_references=true keeps them)")
    return is_left_out


def _fingerprints(nbest: NBest) -> list[tuple[str | float, ...]]:
    """The top of each list, by which an utterance is known under any id."""
    tops = (slice(start, min(stop, start + 10)) for start, stop in pairwise(nbest.offsets.tolist()))
    return [(*nbest.texts.take(rows), *nbest.totals[rows].round(2).tolist()) for rows in tops]

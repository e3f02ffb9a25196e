"""The numbers by which a change is judged. None names a word, so what is learnt holds for new words too.

A stored judge weighs them by their places, so a change to their order or meaning needs a new version of runs.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import asinh, log, log1p
from operator import sub

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein

from rescoring.corrections.candidates import Support
from rescoring.corrections.guesses import CONTEXT, NUMBER, PATTERN, SPELLING, letters_of
from rescoring.corrections.hypotheses import Hypothesis
from rescoring.corrections.ngrams import ORDER
from rescoring.corrections.table import END, START, Table
from rescoring.corrections.transcripts import Transcripts, trigrams_of
from rescoring.corrections.words import Change, Phrase

_SOUNDS = str.maketrans("cqzvdbgmyw", "kksftpknii", "h")
_VOWELS, _DOUBLED = re.compile("[aeiou]+"), re.compile(r"(.)\1+")


def evidence(
    top: Sequence[Hypothesis], candidates: Mapping[Change, Support], table: Table, transcripts: Transcripts
) -> np.ndarray:
    """A row of numbers for each of the `candidates`, of which there must be at least one."""
    words, changes = top[0].words, list(candidates)
    padded = (START, *words, END)
    spans = list(dict.fromkeys((start, stop) for start, stop, _ in changes))
    scored = [*(Change(start, stop, words[start:stop]) for start, stop in spans), *changes]
    as_classes = [Change(start, stop, transcripts.classes(written)) for start, stop, written in scored]
    log_probs = list(
        zip(
            transcripts.word_model.log_probs(words, scored),
            transcripts.class_model.log_probs(transcripts.classes(words), as_classes),
            strict=True,
        )
    )
    before, of_list = dict(zip(spans, log_probs, strict=False)), _confidence(top)
    of_span = {
        (start, stop): (
            *of_list,
            *_agreement(top, start, stop),
            *_familiarity(padded[start], words[start:stop], padded[stop + 1], transcripts),
            *(log_prob / (stop - start + ORDER - 1) for log_prob in before[start, stop]),
            start == 0,
            stop == len(words),
        )
        for start, stop in spans
    }
    rows = []
    for (change, support), after in zip(candidates.items(), log_probs[len(spans) :], strict=True):
        start, stop, written = change
        left, heard, right = padded[start], words[start:stop], padded[stop + 1]
        rows.append(
            (
                *map(sub, after, before[start, stop]),
                *of_span[start, stop],
                *_support(support),
                *_habit(left, heard, written, right, table, transcripts),
                *_familiarity(left, written, right, transcripts),
                *_likeness(heard, written),
                *_repetition(words, change),
            )
        )
    return np.array(rows, np.float32)


def size_of(words: Phrase, change: Change) -> int:
    """The most errors that the `change` to these `words` can remove or add."""
    return Levenshtein.distance(words[change.start : change.stop], change.written)


def _confidence(top: Sequence[Hypothesis]) -> tuple[float, ...]:
    """How long the first choice is, how well it scores, and how much the others differ from it."""
    length, total = len(top[0].words) + 1, top[0].total
    differing = sum(each.share * sum(stop - start for start, stop, *_ in each.differences) for each in top)
    return log(length), asinh(total), asinh(total / length), differing / length


def _repetition(words: Phrase, change: Change) -> tuple[float, ...]:
    """Whether the old words and the new stand beside themselves, or elsewhere in the text."""
    before, after = words[: change.start], words[change.stop :]
    return tuple(
        found
        for own in (words[change.start : change.stop], change.written)
        for found in (
            bool(own) and (own in (before[-len(own) :], after[: len(own)]) or own[-1:] == after[:1]),
            bool(own) and all(word in before or word in after for word in own),
        )
    )


def _agreement(top: Sequence[Hypothesis], start: int, stop: int) -> tuple[float, ...]:
    """How much of the list has the first choice's words in this span, and how near the best other is."""
    is_gap = start == stop
    others = [
        each
        for each in top
        if any(
            (other.start <= stop and start <= other.stop)
            if is_gap or other.start == other.stop
            else (other.start < stop and start < other.stop)
            for other in each.differences
        )
    ]
    return *_votes(others), log1p(len(others))


def _votes(hypotheses: Sequence[Hypothesis]) -> tuple[float, ...]:
    if not hypotheses:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    best = hypotheses[0]
    share = sum(each.share for each in hypotheses)
    return 1.0, share, sum(each.posterior for each in hypotheses), 1 / best.rank, log(best.gap + 0.01)


def _support(support: Support) -> tuple[float, ...]:
    """How much of the list has the new words, or would have them if it were rewritten."""
    rates: dict[int, tuple[float, float]] = {}
    for hypothesis, rewrite in support.rewrites:
        rates[hypothesis.rank] = max(
            rates.get(hypothesis.rank, (0.0, 0.0)), (rewrite.rate, hypothesis.weight)
        )
    return (
        *_votes(support.hypotheses),
        1 / len(support.hypotheses[0].differences) if support.hypotheses else 0.0,
        sum(weight for _, weight in rates.values()),
        sum(rate * weight for rate, weight in rates.values()),
        max(rates.values(), default=(0.0,))[0],
        log1p(max((rewrite.times for _, rewrite in support.rewrites), default=0.0)),
        *(kind in support.guesses for kind in (SPELLING, PATTERN, NUMBER, CONTEXT)),
    )


def _habit(
    left: str, heard: Phrase, written: Phrase, right: str, table: Table, transcripts: Transcripts
) -> tuple[float, ...]:
    """How often this very rewrite was right: anywhere, beside either neighbour, and between both.

    Each rate is smoothed towards that of the wider context, and set against the references that have the
    words as they were heard.
    """
    opposite = table.rewrites.get((written, heard))
    against = (log1p(opposite.times), opposite.rate) if opposite else (0.0, 0.0)
    if not (rewrite := table.rewrites.get((heard, written))):
        return *against, *[0.0] * 9
    counts, (before, after) = transcripts.counts, rewrite.neighbours
    times = before.get(left, 0.0), after.get(right, 0.0), rewrite.contexts.get((left, right), 0.0)
    on_left = (times[0] + rewrite.rate) / (times[0] + counts[left, *heard] + 1)
    on_right = (times[1] + rewrite.rate) / (times[1] + counts[*heard, right] + 1)
    between = (times[2] + (on_left + on_right) / 2) / (times[2] + counts[left, *heard, right] + 1)
    rates = rewrite.rate, on_left, on_right, between
    return *against, log1p(rewrite.times), *map(log1p, times), *rates, log(rewrite.rate + 0.001) + 7


def _familiarity(left: str, words: Phrase, right: str, transcripts: Transcripts) -> tuple[float, ...]:
    """How often the references have the words, alone and with their neighbours, and how often lists do."""
    counts, known, heard = transcripts.counts, transcripts.words, transcripts.heard
    ends = (words[0], words[-1]) if words else (right, left)
    ratios = [log((known.get(word, 0) + 1) / (heard.get(word, 0.0) + 1)) for word in words] or [0.0]
    return (
        log1p(counts[words]) if words else 0.0,
        log1p(counts[left, ends[0]]),
        log1p(counts[ends[1], right]),
        log1p(counts[left, *words, right]),
        min(sum(word not in known for word in words), 3),
        max((_strangeness(word, transcripts) for word in words if word not in known), default=0.0),
        min(ratios),
        max(ratios),
    )


def _strangeness(word: str, transcripts: Transcripts) -> float:
    """The share of its runs of three characters that no known word has."""
    return sum(trigram not in transcripts.trigrams for trigram in trigrams_of(word)) / len(word)


@lru_cache(maxsize=1 << 14)
def _likeness(heard: Phrase, written: Phrase) -> tuple[float, ...]:
    """The shape of the change, and how alike its two sides are spelled."""
    old, new = letters_of(heard), letters_of(written)
    return (
        log1p(len(heard)),
        log1p(len(written)),
        not heard,
        not written,
        max(-3, min(3, len(written) - len(heard))),
        log1p(len(old)),
        log1p(len(new)),
        old == new,
        Indel.normalized_similarity(old, new),
        log1p(Levenshtein.distance(old, new)),
        Indel.normalized_similarity(_sounds(old), _sounds(new)),
        any(map(str.isdigit, old)) - any(map(str.isdigit, new)),
        _marks(heard) - _marks(written),
    )


def _sounds(letters: str) -> str:
    """Latin letters, with those that sound alike made the same."""
    return _DOUBLED.sub(r"\1", _VOWELS.sub("a", letters.replace("ph", "f").translate(_SOUNDS)))


def _marks(words: Phrase) -> bool:
    return not all(map(str.isalnum, words))

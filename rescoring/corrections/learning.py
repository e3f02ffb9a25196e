"""Learning corrections from lists and their references.

A rewrite always looks right in the list that it was counted in. So each fold's changes are found with the
counts of the other folds, and only those held-out changes teach the judge how far the counts can be trusted.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from threadpoolctl import threadpool_limits

from cslm.arrays.ragged import row_numbers
from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from rescoring.corrections.combining import applied, with_combinations
from rescoring.corrections.corrector import ChangeFinder, Corrector, ListChanges
from rescoring.corrections.evidence import size_of
from rescoring.corrections.hypotheses import tops_of
from rescoring.corrections.judge import Judge, fitted_judge
from rescoring.corrections.patterns import PatternTrainer
from rescoring.corrections.table import Tally, table_of
from rescoring.corrections.transcripts import Transcripts
from rescoring.corrections.words import Phrase, Spelling
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.metric import Metric
from rescoring.metrics.references import References
from rescoring.metrics.styles import Style
from rescoring.nbest.lists import NBest

_LISTS_AT_ONCE = 200  # whose changed texts are spelled out


class Learnt(NamedTuple):
    corrector: Corrector  # from all the lists
    held_out: NBest  # the lists, each as corrections that were learnt without its fold leave it


def learn(
    nbest: NBest, references: References, folds: np.ndarray, conventions: Conventions, seed: int
) -> Learnt | None:
    """Learn corrections, unless the lists leave nothing to learn.

    Args:
        nbest: The training lists.
        references: Those of its sentences. Rewrites are counted against the nearest of each sentence's.
        folds: Each sentence's fold, from 0.
        conventions: How the metric compares words.
        seed: For training the judge.
    """
    spelling, errors = _units(references, conventions)
    tops, numbers = list(tops_of(nbest, spelling)), range(folds.max() + 1)
    texts = references.by_sentence()
    truths = [
        min(map(spelling.words, own), key=lambda words: Levenshtein.distance(top[0].words, words))
        for top, own in zip(tops, texts, strict=True)
    ]
    tallies = [Tally() for _ in numbers]
    for top, truth, fold in zip(tops, truths, folds, strict=True):
        tallies[fold].add(top, truth)

    by_sentence: dict[int, ListChanges] = {}
    for fold in numbers:
        others = _finder(tallies[:fold] + tallies[fold + 1 :], list(compress(truths, folds != fold)))
        by_sentence |= {
            number: others.changes_to(tops[number]) for number in np.flatnonzero(folds == fold).tolist()
        }
    lists = [by_sentence[number] for number in range(len(tops))]

    own_folds = np.repeat(folds, [len(found.changes) for found in lists])
    if len(np.unique(own_folds)) < 2:  # so no change could be judged without its own fold
        return None
    evidence = np.vstack([found.evidence for found in lists if found.changes])
    batches = (slice(start, start + _LISTS_AT_ONCE) for start in range(0, len(lists), _LISTS_AT_ONCE))
    outcomes = [_outcomes(lists[each], References.of(texts[each]), spelling, errors) for each in batches]
    targets, weights = np.hstack(outcomes)
    patterns = PatternTrainer([own for found in lists for own in found.patterns])

    def fitted(rows: np.ndarray) -> tuple[Judge, dict[str, float]]:
        # These products are small, and on a busy machine BLAS's threads spend their time waiting.
        with threadpool_limits(1, "blas"):
            judge = fitted_judge(evidence[rows], targets[rows], weights[rows], seed)
            return judge, patterns.fitted(judge.log_odds(evidence), targets, weights * rows)

    judges = [fitted(own_folds != fold) for fold in numbers]
    judged = (found.judged(*judges[fold]) for found, fold in zip(lists, folds, strict=True))
    forms = spelling.usual_forms([top[0].text for top in tops], list(references.texts))
    corrector = Corrector(spelling, forms, _finder(tallies, truths), *fitted(np.ones(len(targets), bool)))
    return Learnt(corrector, with_combinations(nbest, judged, spelling, forms))


def _units(references: References, conventions: Conventions) -> tuple[Spelling, Metric]:
    """What counts as one word, and the error rate that says whether a change is right."""
    own, characters = (
        conventions.of_error_rates or conventions,
        Style.of(references.texts).has_unspaced_script,
    )
    spelling = Spelling(own.is_caseless, bool(own.ignore_punctuation or own.normalizes), characters)
    return spelling, metric_named("cer" if characters else "wer", conventions)


def _finder(tallies: Sequence[Tally], references: Sequence[Phrase]) -> ChangeFinder:
    heard: dict[str, float] = {}
    for tally in tallies:
        for phrase, times in tally.heard.items():
            if len(phrase) == 1:
                heard[phrase[0]] = heard.get(phrase[0], 0.0) + times
    rounded = {word: round(times, 2) for word, times in heard.items()}
    return ChangeFinder(table_of(tallies), Transcripts(references, rounded))


def _outcomes(
    lists: Sequence[ListChanges], references: References, spelling: Spelling, errors: Metric
) -> tuple[np.ndarray, np.ndarray]:
    """For each change: the share of it that is right, by the errors that it saves; and its size."""
    texts, sizes, is_needless = [], [], []
    for found in lists:
        words = found.top[0].words
        own = [
            spelling.joined(each) for each in (words, *(applied(words, [change]) for change in found.changes))
        ]
        own_sizes = [size_of(words, change) for change in found.changes]
        texts += own
        sizes += own_sizes
        is_needless += _are_needless(own, own_sizes, errors)
    offsets = offsets_of(np.array([1 + len(found.changes) for found in lists]))
    counted = errors.statistics(Strings.of(texts), offsets, references)[:, 0]
    saved = np.delete(counted[offsets[row_numbers(offsets)]] - counted, offsets[:-1])
    return np.where(is_needless, 0.0, np.clip(saved / sizes, -1, 1) / 2 + 0.5), np.sqrt(sizes)


def _are_needless(texts: Sequence[str], sizes: Sequence[int], errors: Metric) -> list[bool]:
    """For each changed text, after the unchanged one: whether a smaller change, or none, comes to the same.

    So what a normaliser hides, such as digits against words, is left as the decoder wrote it.
    """
    if not errors.conventions.normalizes:
        return [False] * len(sizes)
    unchanged, *results = map(tuple, errors.units(texts))
    smallest = {result: size for size, result in sorted(zip(sizes, results, strict=True), reverse=True)}
    return [
        result == unchanged or size > smallest[result] for result, size in zip(results, sizes, strict=True)
    ]

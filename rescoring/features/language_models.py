"""Language-model scores and unknown-word counts as features (Schwenk 2006, sections 3 and 4)."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.errors import InputError
from cslm.interfaces import Lines, SentenceScorer, SentenceScores
from cslm.runtime.decisions import announce
from cslm.text.matching import Say
from cslm.text.prose import Prose
from cslm.text.sentences import Text
from cslm.text.vocabulary import END, Vocabulary
from rescoring.features.earlier import Earlier
from rescoring.features.scoring import FeatureSettings, unused_labels
from rescoring.nbest.lists import REPLACED_PREFIX, TUPLE_MIDDLE, NBest

# The stem of a model's score tells what it reads: the words, those and the source, or the tuples.
WORD_STEM, SOURCE_STEM, TUPLE_STEM = "CSLM", "CSTM", "TupleCSLM"
UNKNOWN_STEMS = {WORD_STEM: "OOV", SOURCE_STEM: "CSTMOOV", TUPLE_STEM: "TupleOOV"}

_SAMPLED_WORDS = 100  # of a vocabulary, to tell whether it holds tuples

# By a model's stem and `reads_context`: each thing that it must score, and each hypothesis's place there.
DistinctLines = Mapping[tuple[str, bool], tuple[Lines, np.ndarray]]


def distinct_lines(
    nbest: NBest,
    models: Iterable[SentenceScorer],
    sources: Mapping[str, str] | None = None,
    earlier: Earlier | None = None,
) -> DistinctLines:
    """The list's distinct hypotheses as words, in each form that one of the `models` reads."""
    return {
        (stem, reads_context): _distinct(
            nbest, stem, sources if stem == SOURCE_STEM else None, earlier if reads_context else None
        )
        for stem, reads_context in dict.fromkeys((stem_of(model), model.reads_context) for model in models)
    }


def with_language_models(
    nbest: NBest,
    models: Sequence[SentenceScorer],
    scoring: FeatureSettings,
    distinct: DistinctLines,
    say: Say = announce,
) -> NBest:
    """The list with `CSLM0`, `OOV0` and so on, numbered after any that it has.

    Args:
        nbest: The lists to score.
        models: Each adds its scores and its count of unknown words.
        scoring: The feature to replace, if any, and the switches for each model.
        distinct: What `distinct_lines` gives for this list and these models.
        say: Is told of any words that are respelled for a model.
    """
    scoring.check(nbest, count_target_models(models))
    scores = [model_scores(number, model, scoring, distinct, say) for number, model in enumerate(models)]
    columns = {
        name: values for name, values, _ in model_columns(models, scores, nbest.names, scoring.replace)
    }
    return nbest.with_features(columns) if columns else nbest


def model_scores(
    number: int, model: SentenceScorer, scoring: FeatureSettings, distinct: DistinctLines, say: Say
) -> SentenceScores:
    """For each hypothesis, the scores of the `model` that has this `number` in `scoring`."""
    lines, places = distinct[stem_of(model), model.reads_context]
    prose = Prose(bool(scoring.is_english)) if scoring.prose else None
    matching = scoring.matching(str(number), model.units)
    if stem_of(model) == TUPLE_STEM:  # tuples are the decoder's own, and never misspelt
        matching = matching._replace(cures_strays=False)
    lines = lines._replace(prose=prose, prompt=scoring.prompt or "")
    log_probs, unknown_words = model.score_lines(lines, matching, scoring.members, say)
    return SentenceScores(log_probs[:, places], unknown_words[places])


def model_columns(
    models: Sequence[SentenceScorer],
    scores: Sequence[SentenceScores],
    taken: Container[str],
    replaced: str | None = None,
) -> Iterator[tuple[str, np.ndarray, bool]]:
    """Each feature that the models' `scores` make: its label, its values, and whether those are scores.

    The labels avoid those that are `taken`, except that the first score may have the label `replaced`.
    """
    labels: dict[str, Iterator[str]] = {}
    for model, (log_probs, unknown_words) in zip(models, scores, strict=True):
        score_labels, unknown_labels = [
            labels.setdefault(stem, unused_labels(stem, taken)) for stem in label_stems(model)
        ]
        if replaced is not None:
            score_labels, unknown_labels = chain([replaced], score_labels), iter([REPLACED_PREFIX + replaced])
            replaced = None
        for row in log_probs:
            yield next(score_labels), row, True
        yield next(unknown_labels), unknown_words, False


def count_target_models(models: Sequence[SentenceScorer]) -> int:
    """How many could claim a replaced feature's place: the first, and any other that reads no source."""
    return len(models[:1]) + sum(not model.reads_source for model in models[1:])


def stem_of(model: SentenceScorer) -> str:
    """`SOURCE_STEM`, `TUPLE_STEM` or `WORD_STEM`, for what the model reads."""
    if model.reads_source:
        return SOURCE_STEM
    words = model.known_words.target
    return TUPLE_STEM if words and words.derived(_holds_tuples) else WORD_STEM


def _holds_tuples(vocabulary: Vocabulary) -> bool:
    sample = vocabulary.words[END + 1 :: len(vocabulary) // _SAMPLED_WORDS + 1]
    return bool(sample) and all(TUPLE_MIDDLE in word for word in sample)


def label_stems(model: SentenceScorer) -> tuple[str, str]:
    """The labels of the model's score and of its count of unknown words, without their numbers."""
    if model.feature_name:
        return model.feature_name, f"{model.feature_name}OOV"
    stem = stem_of(model)
    return stem, UNKNOWN_STEMS[stem]


def _distinct(
    nbest: NBest, stem: str, sources: Mapping[str, str] | None, earlier: Earlier | None
) -> tuple[Lines, np.ndarray]:
    lines = nbest.tuples if stem == TUPLE_STEM else nbest.texts
    if lines is None:
        raise InputError("the model reads tuples, and the list has none; give a tuple system's list")
    strings, places = lines.distinct()
    if sources is None and earlier is None:
        return Lines(Text.of(strings), strings), places
    lists = row_numbers(nbest.offsets).astype(np.int64)
    _, rows, places = np.unique(lists * len(strings) + places, return_index=True, return_inverse=True)
    strings = lines.take(rows)
    text, own_sources = Text.of(strings), None
    if sources is not None:
        own_sources = [sources[each] for each in nbest.ids]
        text = text.translating(Text.of(own_sources), lists[rows])
    before = None if earlier is None else [earlier[nbest.ids[each]] for each in lists[rows].tolist()]
    return Lines(text, strings, own_sources, earlier=before), places

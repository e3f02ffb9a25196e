"""The model that a run trains on the references of `train.nbest`, and its stand-ins for held-out folds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cslm.jobs.train import TrainingTexts
from cslm.runtime.decisions import announce
from cslm.text.corpus import Corpus
from cslm.text.overlap import sentence_numbers, shared_sentences, with_lines, with_rows
from cslm.text.scripts import is_unsegmented
from cslm.text.sentences import Text
from cslm.text.units import Units
from cslm.training.recipe import Recipe
from rescoring.jobs.options.lists import RunOptions
from rescoring.metrics.conventions import Conventions
from rescoring.reranking.run_folder import MODEL
from rescoring.reranking.training_lists import FOLDS, TrainingLists

# The words of text from which networks help at all, and from which the default ensemble is worth its time.
_SMALL_TEXT, _LARGE_TEXT = 20_000, 200_000
_SMALL_RECIPE = Recipe(projections=[48, 64, 80], order=6, hidden=128, dropout=0.2, batch_size=512)
_HELD_BACK = 20  # without dev text, one reference in so many stops the training and weighs the members
_SMALL_SHARE = 0.1  # of the text; a model that lacks all of so few references is much the same


class TrainingPlan(NamedTuple):
    name: str  # of the model's folder in the run, or else for messages
    options: RunOptions
    texts: TrainingTexts
    beside: Path  # its checkpoints are kept next to this
    has_networks: bool = True  # or else it is a back-off model alone
    held_out: np.ndarray | None = None  # for a stand-in: the training lists that it may score


def transcript_plans(
    options: RunOptions,
    training: TrainingLists,
    texts: Sequence[Corpus],
    dev: Text | None,
    conventions: Conventions,
) -> list[TrainingPlan]:
    """The run's own model, and without dev lists its stand-ins.

    Args:
        options: Those of the run.
        training: The lists whose references are learnt.
        texts: The corpora of `train.text`, if any.
        dev: Held-out text, if there is any besides the references.
        conventions: How the metric compares words.
    """
    own_words = _count_words(Corpus.of(training.text()), options)
    words = own_words + sum(_count_words(text, options) for text in texts)
    options, has_networks = _sized(_in_compared_units(options, conventions), words)
    weights = list(options.train_weights or [1.0] * len(texts))
    weights += [1.0] * (len(weights) == len(texts))  # the references may be given a weight too, as the last

    def plan(name: str, held_out: np.ndarray | None) -> TrainingPlan:
        corpora, own = list(texts), training.text(None if held_out is None else ~held_out)
        if corpora and held_out is not None and not options.keep_references:
            corpora = with_lines(corpora, ~shared_sentences(Corpus.join(corpora), training.text(held_out))[0])
        own_dev = dev or training.text(held_out)
        if has_networks and dev is None:
            if len(own) > 1:
                own, own_dev = _held_back(own)
            else:
                rest, own_dev = _held_back(corpora[0].whole())
                corpora[0] = Corpus.of(rest)
        corpora.append(Corpus.of(own))
        # A weight too many is kept, so that training refuses it.
        own_weights = [weight for at, weight in enumerate(weights) if at >= len(corpora) or len(corpora[at])]
        own_texts = TrainingTexts(list(filter(len, corpora)), own_dev)
        own_options = replace(options, train_weights=own_weights)
        if held_out is None:
            return TrainingPlan(name, own_options, own_texts, Path(options.out), has_networks)
        beside = Path(f"{options.out}.{name.replace(' ', '')}")
        return TrainingPlan(
            name, replace(own_options, logger=None), own_texts, beside, has_networks, held_out
        )

    if options.dev_nbest is not None or training.folds is None:
        return [plan(MODEL, None)]
    # Each stand-in costs as much as the model itself, so those of a large text take several folds each.
    count = FOLDS if words < _LARGE_TEXT else 1 if own_words < _SMALL_SHARE * words else 2
    shares = training.folds * count // FOLDS
    return [plan(MODEL, None), *(plan(f"fold {share + 1}", shares == share) for share in range(count))]


def _count_words(text: Corpus, options: RunOptions) -> int:
    """As the model will count them: a script without spaces is learnt by character."""
    by_character = is_unsegmented(text.sample()) if options.characters is None else options.characters
    return text.in_units(Units(characters=by_character)).words


def _held_back(text: Text) -> list[Text]:
    """Most of the text, and a few sentences from all over it that the rest does not repeat."""
    numbers = sentence_numbers(text)
    _, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    lone = np.flatnonzero(counts[places] == 1)
    chosen = (lone if len(lone) else np.arange(len(text)))[:: max(_HELD_BACK, len(text) // 1000)]
    is_dev = np.isin(np.arange(len(text)), chosen)
    return [with_rows(text, np.flatnonzero(mask)) for mask in (~is_dev, is_dev)]


def _sized(options: RunOptions, words: int) -> tuple[RunOptions, bool]:
    """The options with a recipe for a text of so many `words`, and whether to train networks at all."""
    if options.ensemble != Recipe() or options.init or words >= _LARGE_TEXT:
        return options, True
    has_networks = words >= _SMALL_TEXT or bool(options.backoff or options.train_weights)  # which need them
    size = "a small ensemble" if has_networks else "a back-off model alone"
    announce(
        f"the training text has {words:,} words, so the model is {size}; ensemble=fast trains a larger one"
    )
    return replace(options, ensemble=_SMALL_RECIPE), has_networks


def _in_compared_units(options: RunOptions, conventions: Conventions) -> RunOptions:
    """Case and punctuation that the metric ignores would only split the counts of so small a text."""
    if options.init or options.backoff:
        return options
    if conventions.is_caseless and options.lowercase is None and not options.uppercase:
        options = replace(options, lowercase=True)
    is_open = options.strip_punctuation is None and not options.split_punctuation
    if is_open and (conventions.ignore_punctuation or conventions.normalizes):
        options = replace(options, strip_punctuation=True)
    return options

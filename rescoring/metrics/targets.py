"""The metric to tune a list for, where no key names one."""

import numpy as np

from cslm.runtime.decisions import announce
from rescoring.metrics.bleu import BLEU_ORDER
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.metric import Metric
from rescoring.metrics.references import References
from rescoring.metrics.settling import settle
from rescoring.metrics.styles import Style
from rescoring.metrics.words import CountedUnit, Splitter
from rescoring.nbest.lists import NBest
from rescoring.nbest.sentences import SCORE_LABEL

# Anyone may write these formats, so they do not show what kind of system made a list.
_GENERAL_FORMATS = (None, "jsonl", "table", "plain")
_MOST_WER_OF_SPEECH = 35  # percent; a translation is seldom so near to its one reference


def tuning_metric(
    name: str | None,
    keys: Conventions,
    nbest: NBest,
    references: References,
    *others: tuple[NBest, References],
) -> Metric:
    """The metric to tune a list for, with its conventions settled.

    Args:
        name: The metric's name, or None for the one that suits the list.
        keys: The conventions as the user gave them.
        nbest: The list to tune on.
        references: Its references.
        others: Lists that will be scored in the same way, such as test. They have no say in the metric.
    """
    pairs = [(each.texts, wanted) for each, wanted in [(nbest, references), *others]]
    conventions = settle(keys, *pairs)
    if name is not None:
        return metric_named(name, conventions)
    style = Style.of(references.texts)
    reason = _reason_for_error_rate(nbest, style, conventions)
    if reason is None and _has_unknown_maker(nbest):
        reason = _reason_in_the_texts(nbest, references, style, conventions)
    if reason is None:
        return metric_named("bleu", conventions)
    metric = metric_named(
        "cer" if style.has_unspaced_script and not conventions.characters else "wer", conventions
    )
    announce(f"{reason}, so it is tuned for {metric.label}; metric= names another")
    return metric


def _reason_for_error_rate(nbest: NBest, references: Style, conventions: Conventions) -> str | None:
    if nbest.is_speech:
        return "the list is a recogniser's"
    if conventions.normalizes:
        return "the list is compared after a normaliser of speech"
    is_marked = conventions.ignore_noise or conventions.alternations
    in_capitals = 2 * sum(text.isupper() for text in references.sentences) > len(references.sentences)
    if references.is_unpunctuated and (is_marked or in_capitals):
        return "the list's references are written like transcripts of speech"
    splitter = Splitter(conventions, CountedUnit.WORD)
    firsts = nbest.texts.take(nbest.offsets[:-1])  # which nearly always settle it, at far less cost
    if all(
        splitter.split(each, nbest.offsets, {}).lengths.max() < BLEU_ORDER for each in (firsts, nbest.texts)
    ):
        return f"no hypothesis of the list has the {BLEU_ORDER} words that a BLEU above 0 needs"
    return None


def _has_unknown_maker(nbest: NBest) -> bool:
    """`rescore` may have written such a list in Moses's format, but then it still has its bare score."""
    return nbest.toolkit in _GENERAL_FORMATS or (nbest.toolkit == "moses" and SCORE_LABEL in nbest.names)


def _reason_in_the_texts(
    nbest: NBest, references: References, style: Style, conventions: Conventions
) -> str | None:
    """Why a list of an unknown maker is taken for speech. If it may be speech but is not, that is said."""
    if conventions.characters:
        return "characters=true is for counting errors"
    if not style.is_unpunctuated or len(references.texts) > len(references):
        return None
    rate = metric_named("cer" if style.has_unspaced_script else "wer", conventions)
    best = nbest.texts.take(nbest.best(nbest.totals))
    score = rate.score(rate.statistics(best, np.arange(len(best) + 1), references).sum(axis=0))
    found = f"the references have no punctuation, and the first pass has {score:.0f}% {rate.label}"
    if score <= _MOST_WER_OF_SPEECH:
        return f"{found}, as speech has"
    announce(f"{found}, as translations have, so it is tuned for BLEU; give metric={rate.name} for speech")
    return None

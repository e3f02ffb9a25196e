"""The metric to tune a list for, where no key names one."""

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

"""Measuring models on a text."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from os import PathLike

from cslm.errors import InputError
from cslm.interfaces import PerplexityReport, SentenceScorer, note_unread_source
from cslm.jobs.job import job
from cslm.jobs.options import MeasuringOptions, PerplexityOptions
from cslm.runtime.figures import Figures, Result
from cslm.runtime.options import listed
from cslm.scorers.loading import open_scorers
from cslm.text.bitexts import read_texts, text_paths
from cslm.text.matching import Matching
from cslm.text.sentences import Text
from cslm.text.streamed import StreamedText
from cslm.text.units import Units


class PerplexityResult(Result):
    """One model's figures. For several models there is only `models`, with these figures for each."""

    model: str
    sentences: int
    words: int  # with one </s> a sentence
    unknown_words: int
    mixture: dict[str, float]  # the perplexity `with_unknown` and `without_unknown`
    members: dict[str, dict[str, float]]  # the same for each member, and its `weight`
    models: list[Figures]


@job(PerplexityOptions)
def perplexity(options: PerplexityOptions) -> PerplexityResult:
    """Measure each model and its members on tokenised text, with and without unknown words."""
    with ExitStack() as cleanup:
        if options.source:
            text = Text.join(read_texts(options.text, options.source, options.ids))
            reports = _reports(options, text, lambda: [text])
        else:
            files = StreamedText(text_paths(options.text), options.ids, cleanup, keeps_blanks=False)
            reports = _reports(options, files.sample(), lambda: map(Text.of, files.parts()))
    return PerplexityResult(reports[0] if len(reports) == 1 else {"models": reports})


def _reports(options: PerplexityOptions, sample: Text, parts: Callable[[], Iterable[Text]]) -> list[Figures]:
    """The switches are settled on the `sample`, and each model reads the `parts` anew."""
    reports = []
    for name, model, matching in matched_models(options, sample):
        texts = (matching.applied(text, model.known_words, name) for text in parts())
        report = PerplexityReport.join(list(map(model.without_units.perplexity, texts)))
        reports.append({"model": name, **_figures(model, report)})
    return reports


def matched_models(options: MeasuringOptions, text: Text) -> Iterator[tuple[str, SentenceScorer, Matching]]:
    """Each model's name, the model, and its switches for the text. One model is open at a time."""
    if not listed(options.model):
        raise InputError("model=[]: give at least one model")
    reads_source = False
    for given in listed(options.model):
        (model,) = open_scorers([given], options)
        name = str(given) if isinstance(given, str | PathLike) else model.name
        matching = Matching.of_keys(Units.from_options(options) | model.units)
        yield name, model, matching.settled(text, model.known_words, name)
        reads_source |= model.reads_source
    note_unread_source(bool(text.sources), reads_source)


def perplexity_figures(model: SentenceScorer, text: Text) -> Figures:
    """The figures of a `PerplexityResult`, for a text that is in the model's own words."""
    return _figures(model, model.without_units.perplexity(text))


def _figures(model: SentenceScorer, report: PerplexityReport) -> Figures:
    weights = model.member_weights
    members = {name: {"weight": weights[name], **report.members[name]._asdict()} for name in weights}
    return report._asdict() | {"mixture": report.mixture._asdict(), "members": members}

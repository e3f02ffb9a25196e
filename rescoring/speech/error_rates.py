"""How near a recogniser's lattices and networks come to their transcripts, in the words that WER compares."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from cslm.arrays.strings import Strings
from cslm.runtime.decisions import announce
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.error_rates import REFERENCE_LENGTH
from rescoring.metrics.references import References
from rescoring.metrics.settling import settle
from rescoring.metrics.words import Splitter, Unit
from rescoring.speech.lattices import Lattice
from rescoring.speech.networks import ConfusionNetwork


def error_rates(
    lattices: Sequence[Lattice],
    networks: Sequence[ConfusionNetwork],
    references: References,
    keys: Conventions,
) -> dict[str, float]:
    """In percent. Those of whole lattices and networks are graph error rates: those of their nearest paths.

    There may be no lattices. References beyond the networks' count as deleted.
    """
    nothing = [ConfusionNetwork("", [])] * (len(references) - len(networks))
    networks = [*networks, *nothing]
    lattices = lattices and [*lattices, *(each.as_lattice() for each in nothing)]
    paths = {
        "best_path": Strings.of(" ".join(each.best_words()) for each in lattices),
        "consensus": Strings.of(" ".join(each.consensus()) for each in networks),
    }
    conventions = settle(keys, (paths["consensus"], references))
    wer, one_each = metric_named("wer", conventions), np.arange(len(references) + 1)
    sums = {
        name: wer.statistics(own, one_each, references).sum(axis=0) for name, own in paths.items() if len(own)
    }
    rates = {name: wer.score(own) for name, own in sums.items()}

    conventions = conventions.of_error_rates or conventions
    if conventions.join_subwords or conventions.detokenize or conventions.alternations:
        announce("the words cannot be compared one by one, so there are no graph error rates")
        return rates
    splitter, words = (
        Splitter(conventions, Unit.ASCII_SPACED_WORD),
        max(sums["consensus"][REFERENCE_LENGTH], 1),
    )
    transcripts = _split(references.texts, splitter)
    choices = [transcripts[start:end] for start, end in pairwise(references.offsets.tolist())]
    for name, graphs in ("lattice", lattices), ("network", [each.as_lattice() for each in networks]):
        if graphs:
            spellings = list({word for graph in graphs for word in graph.words})
            pieces = dict(zip(spellings, _split(spellings, splitter), strict=True))
            respelled = (graph.respelled(pieces) for graph in graphs)
            errors = sum(
                min(map(each.least_errors, own)) for each, own in zip(respelled, choices, strict=True)
            )
            rates[name] = float(100 * errors / words)
    return rates


def _split(texts: Iterable[str], splitter: Splitter) -> list[list[str]]:
    ids: dict[str, int] = {}
    split = splitter.split(Strings.of(texts), np.zeros(1, np.int64), ids)
    words = np.array(list(ids), object)[split.ids].tolist()
    return [words[start:end] for start, end in pairwise(split.offsets.tolist())]

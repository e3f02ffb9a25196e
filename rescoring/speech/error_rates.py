"""How near lattices and confusion networks come to their transcripts, in the words that WER compares."""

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
from rescoring.metrics.words import CountedUnit, Splitter
from rescoring.speech.confusion_networks import ConfusionNetwork
from rescoring.speech.lattices import Lattice


def error_rates(
    lattices: Sequence[Lattice],
    networks: Sequence[ConfusionNetwork],
    references: References,
    keys: Conventions,
) -> dict[str, float]:
    """Word error rates, in percent.

    Args:
        lattices: One for each utterance, or none if the input had no lattices.
        networks: Each utterance's confusion network.
        references: The transcripts. Any beyond the last utterance count as deleted.
        keys: What the user has decided about how words are compared.

    Returns:
        The rates of `best_path` and `consensus`, and the graph error rates of `lattice` and `network`,
        which are those of their nearest paths. A rate that cannot be computed is left out.
    """
    undecoded = [ConfusionNetwork("", [])] * (len(references) - len(networks))
    networks = [*networks, *undecoded]
    lattices = lattices and [*lattices, *(each.as_lattice() for each in undecoded)]
    paths = {
        "best_path": Strings.of(" ".join(each.best_words()) for each in lattices),
        "consensus": Strings.of(each.consensus_text() for each in networks),
    }
    conventions = settle(keys, (paths["consensus"], references))
    wer, one_each = metric_named("wer", conventions), np.arange(len(references) + 1)
    sums = {name: wer.statistics(own, one_each, references).sum(0) for name, own in paths.items() if own}
    rates = {name: wer.score(own) for name, own in sums.items()}

    conventions = conventions.of_error_rates or conventions
    if conventions.join_subwords or conventions.detokenize or conventions.alternations:
        announce("the words cannot be compared one by one, so there are no graph error rates")
        return rates
    splitter = Splitter(conventions, CountedUnit.ASCII_SPACED_WORD)
    reference_words = max(sums["consensus"][REFERENCE_LENGTH], 1)
    for name, graphs in ("lattice", lattices), ("network", [each.as_lattice() for each in networks]):
        if graphs:
            rates[name] = float(100 * _graph_errors(graphs, references, splitter) / reference_words)
    return rates


def _graph_errors(graphs: Sequence[Lattice], references: References, splitter: Splitter) -> int:
    """The summed edit distances between each graph's nearest path and its nearest reference."""
    transcripts = _split(references.texts, splitter)
    spellings = list({word for graph in graphs for word in graph.words})
    pieces = dict(zip(spellings, _split(spellings, splitter), strict=True))
    return sum(
        min(map(graph.respelled(pieces).least_errors, transcripts[start:end]))
        for graph, (start, end) in zip(graphs, pairwise(references.offsets.tolist()), strict=True)
    )


def _split(texts: Iterable[str], splitter: Splitter) -> list[list[str]]:
    ids: dict[str, int] = {}
    split = splitter.split(Strings.of(texts), np.zeros(1, np.int64), ids)
    words = np.array(list(ids), object)[split.ids].tolist()
    return [words[start:end] for start, end in pairwise(split.offsets.tolist())]

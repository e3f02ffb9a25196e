"""Punctuating confusion networks with a hidden-event model (Bertoldi et al. 2007, section 3.1)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from cslm.errors import InputError
from cslm.model import LanguageModel
from rescoring.speech import hidden
from rescoring.speech.lattices import EMPTY
from rescoring.speech.networks import Column, ConfusionNetwork, Pruning

STRONG, WEAK = ".?!", ",;:"


def punctuated(
    networks: Sequence[ConfusionNetwork],
    model: LanguageModel,
    pruning: Pruning,
    strong: Sequence[str] = STRONG,
    weak: Sequence[str] = WEAK,
) -> list[ConfusionNetwork]:
    """With a column of marks in each gap of the consensus: the strong ones first, and then the weak."""
    strong, weak = ([mark for mark in marks if mark in model.mixture.vocabulary] for marks in (strong, weak))
    if not strong + weak:
        raise InputError(
            "the model has none of the marks as a word; train on punctuated text, if raw with tokenize=moses"
        )
    sentences = [network.consensus() for network in networks]
    gaps = [[{EMPTY: 1.0}] * (len(words) + 1 if words else 0) for words in sentences]
    for marks in filter(None, (strong, weak)):
        asked = [_asked(words, own, marks) for words, own in zip(sentences, gaps, strict=True)]
        found = hidden.posteriors(asked, model)
        gaps = [list(map(_merged, own, new.columns[::2])) for own, new in zip(gaps, found, strict=True)]
    floor = Pruning(max(pruning.least_posterior, 1e-12), pruning.most_empty)  # the beam leaves zeros
    return [
        network._replace(columns=list(_inserted(network, own))).pruned(floor)
        for network, own in zip(networks, gaps, strict=True)
    ]


def _asked(words: list[str], gaps: list[Column], marks: Sequence[str]) -> ConfusionNetwork:
    """Gaps and words in turn. A mark that an earlier pass put in the consensus stays."""
    chosen = ConfusionNetwork("", gaps).best()
    columns = [dict.fromkeys([mark] if mark != EMPTY else [EMPTY, *marks], 1.0) for mark in chosen]
    return ConfusionNetwork(
        "",
        [column for gap, word in zip(columns, words, strict=False) for column in (gap, {word: 1.0})]
        + columns[-1:],
    )


def _merged(earlier: Column, found: Column) -> Column:
    """The new marks share what the earlier ones have left to the empty word."""
    if EMPTY not in found:
        return earlier
    return earlier | {
        mark: earlier.get(mark, 0) * (mark != EMPTY) + earlier[EMPTY] * prob for mark, prob in found.items()
    }


def _inserted(network: ConfusionNetwork, gaps: list[Column]) -> Iterator[Column]:
    """Each gap goes right before the next word of the consensus, and the last at the very end."""
    spoken = [place for place, word in enumerate(network.best()) if word != EMPTY]
    for number, (start, stop) in enumerate(pairwise([0, *spoken, len(network.columns)])):
        yield from network.columns[start:stop]
        yield from gaps[number : number + 1]

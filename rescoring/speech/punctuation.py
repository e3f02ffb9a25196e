"""Punctuating confusion networks with a hidden-event model (Bertoldi et al. 2007, section 3.1)."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise

from cslm.errors import InputError
from cslm.mixture.model import LanguageModel
from rescoring.speech import hidden
from rescoring.speech.lattices import EMPTY
from rescoring.speech.networks import Column, ConfusionNetwork, Pruning
from rescoring.speech.options import STRONG, WEAK

# A full stop counts only at the end of a line, where it is seldom an abbreviation's.
_LAST_MARK = r"(?:[?!,;\u060c\u061f](?= |$)|\.$|[\u3001\u3002\uff01\uff0c\uff1f])"
_ATTACHED = re.compile(rf"(?<=\w){_LAST_MARK}", re.MULTILINE)
_APART = re.compile(rf"(?<= ){_LAST_MARK}", re.MULTILINE)
_ESCAPE = re.compile(r"&#?\w+;")
_SAMPLE = 2000  # sentences


def marks_are_attached(sentences: Sequence[str], by_default: bool = False) -> bool:
    """Whether they follow their words without a space, as in raw text. A text without any has the default."""
    text = _ESCAPE.sub("x", "\n".join(map(str.rstrip, sentences[:: len(sentences) // _SAMPLE + 1])))
    attached, apart = len(_ATTACHED.findall(text)), len(_APART.findall(text))
    return attached > apart if attached != apart else by_default


def punctuated(
    networks: Sequence[ConfusionNetwork],
    model: LanguageModel,
    pruning: Pruning,
    strong: Sequence[str] = STRONG,
    weak: Sequence[str] = WEAK,
    respell: Callable[[str], list[str]] = lambda word: [word],
) -> list[ConfusionNetwork]:
    """With a column of marks in each gap of the consensus: the strong ones first, and then the weak.

    The model reads each word as `respell` writes it. A gap that has its mark already gets no other.
    """
    vocabulary, all_marks = model.mixture.vocabulary, (*strong, *weak)
    strong, weak = ([mark for mark in marks if mark in vocabulary] for marks in (strong, weak))
    if not strong + weak:
        raise InputError(
            "the model has none of the marks as a word; train on punctuated text, if raw with tokenize=moses"
        )

    def ends_in_mark(word: str) -> bool:
        """The full stop of an abbreviation that the model knows is a part of that word."""
        return word in all_marks or (
            word.endswith(all_marks) and model.units.spelling(word) not in vocabulary
        )

    sentences = [list(map(respell, network.consensus())) for network in networks]
    is_marked = [
        [
            ends_in_mark(before[-1]) or after[0] in all_marks
            for before, after in pairwise([[""], *words, [""]])
        ]
        for words in sentences
    ]
    gaps = [[{EMPTY: 1.0}] * (len(words) + 1 if words else 0) for words in sentences]
    for marks in filter(None, (strong, weak)):
        asked = [_asked(*own, marks) for own in zip(sentences, gaps, is_marked, strict=True)]
        found = hidden.posteriors(asked, model)
        gaps = [
            [_merged(gap, new.columns[at]) for gap, at in zip(own, _places_of_gaps(words), strict=False)]
            for own, words, new in zip(gaps, sentences, found, strict=True)
        ]
    floor = Pruning.from_options(
        pruning, least_posterior=max(pruning.least_posterior, 1e-12)
    )  # the beam leaves zeros
    return [
        network._replace(columns=list(_inserted(network, own))).pruned(floor)
        for network, own in zip(networks, gaps, strict=True)
    ]


def _asked(
    words: list[list[str]], gaps: list[Column], is_marked: list[bool], marks: Sequence[str]
) -> ConfusionNetwork:
    """Gaps and words in turn. A mark that an earlier pass put in the consensus stays."""
    columns: list[Column] = []
    for chosen, is_closed, pieces in zip(
        ConfusionNetwork("", gaps).best(), is_marked, [*words, []], strict=False
    ):
        columns.append(dict.fromkeys([chosen] if is_closed or chosen != EMPTY else [EMPTY, *marks], 1.0))
        columns += [{piece: 1.0} for piece in pieces]
    return ConfusionNetwork("", columns)


def _places_of_gaps(words: list[list[str]]) -> Iterator[int]:
    return accumulate((len(pieces) + 1 for pieces in words), initial=0)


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

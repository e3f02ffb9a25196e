"""Punctuating confusion networks with a hidden-event model (Bertoldi et al. 2007, section 3.1)."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from cslm.errors import InputError
from cslm.mixture.model import LanguageModel
from rescoring.speech import column_search
from rescoring.speech.confusion_networks import Column, ConfusionNetwork, Pruning
from rescoring.speech.lattices import EMPTY_WORD
from rescoring.speech.options import STRONG_MARKS, WEAK_MARKS
from rescoring.speech.respelling import as_written

# A full stop counts only at the end of a line, where it is seldom an abbreviation's.
_LAST_MARK = r"(?:[?!,;\u060c\u061f](?= |$)|\.$|[\u3001\u3002\uff01\uff0c\uff1f])"
_ATTACHED = re.compile(rf"(?<=\w){_LAST_MARK}", re.MULTILINE)
_APART = re.compile(rf"(?<= ){_LAST_MARK}", re.MULTILINE)
_ESCAPE = re.compile(r"&#?\w+;")
_SAMPLE = 2000  # sentences


def marks_are_attached(sentences: Sequence[str], by_default: bool = False) -> bool:
    """Whether marks follow their words without a space, as in raw text. A text with none has the default."""
    text = _ESCAPE.sub("x", "\n".join(map(str.rstrip, sentences[:: len(sentences) // _SAMPLE + 1])))
    attached, apart = len(_ATTACHED.findall(text)), len(_APART.findall(text))
    return attached > apart if attached != apart else by_default


def with_marks_attached(sentences: Iterable[str], marks: Iterable[str]) -> list[str]:
    """The sentences without the space before each of these marks that stands as a word."""
    space_before_mark = re.compile(f" (?=[{re.escape(''.join(marks))}](?: |$))")
    return [space_before_mark.sub("", sentence) for sentence in sentences]


def punctuated(
    networks: Sequence[ConfusionNetwork],
    model: LanguageModel,
    pruning: Pruning,
    strong: Sequence[str] = STRONG_MARKS,
    weak: Sequence[str] = WEAK_MARKS,
    respell: Callable[[str], list[str]] = as_written,
) -> list[ConfusionNetwork]:
    """Add a column of marks in each gap of the consensus. A gap that has its mark already gets no other.

    Args:
        networks: The confusion networks to punctuate.
        model: A language model of punctuated text.
        pruning: What is dropped from the result.
        strong: The marks of the first pass.
        weak: The marks of the second pass, which share what the first leaves to the empty word.
        respell: Gives the model's words for each word of the input.

    Returns:
        The confusion networks with the marks and their posteriors.
    """
    vocabulary, all_marks = model.mixture.vocabulary, (*strong, *weak)
    strong, weak = ([mark for mark in marks if mark in vocabulary] for marks in (strong, weak))
    if not strong + weak:
        raise InputError(
            "the model has none of the marks as a word; train on punctuated text, if raw with tokenize=moses"
        )

    def ends_in_mark(word: str) -> bool:
        """The full stop of an abbreviation that the model knows is a part of that word."""
        has_mark = word.endswith(all_marks)
        return word in all_marks or (has_mark and model.units.spelling(word) not in vocabulary)

    def marked_gaps(words: list[list[str]]) -> list[bool]:
        neighbours = pairwise([[""], *words, [""]])
        return [ends_in_mark(before[-1]) or after[0] in all_marks for before, after in neighbours]

    sentences = [list(map(respell, network.consensus())) for network in networks]
    is_marked = list(map(marked_gaps, sentences))
    gaps = [[{EMPTY_WORD: 1.0}] * (len(words) + 1 if words else 0) for words in sentences]
    for marks in filter(None, (strong, weak)):
        choices = [_with_gaps(*own, marks) for own in zip(sentences, gaps, is_marked, strict=True)]
        found = column_search.with_posteriors(choices, model)
        gaps = [
            [_merged(gap, new.columns[at]) for gap, at in zip(own, _places_of_gaps(words), strict=False)]
            for own, words, new in zip(gaps, sentences, found, strict=True)
        ]
    # The beam leaves posteriors of zero, which have no logarithm.
    floor = Pruning.from_options(pruning, least_posterior=max(pruning.least_posterior, 1e-12))
    return [
        network._replace(columns=list(_inserted(network, own))).pruned(floor)
        for network, own in zip(networks, gaps, strict=True)
    ]


def _with_gaps(
    words: list[list[str]], gaps: list[Column], is_marked: list[bool], marks: Sequence[str]
) -> ConfusionNetwork:
    """Columns for gaps and for words, in turn. A mark that an earlier pass put in the consensus stays."""
    columns: list[Column] = []
    best_marks = ConfusionNetwork("", gaps).best()
    for chosen, is_closed, pieces in zip(best_marks, is_marked, [*words, []], strict=False):
        columns.append(
            dict.fromkeys([chosen] if is_closed or chosen != EMPTY_WORD else [EMPTY_WORD, *marks], 1.0)
        )
        columns += [{piece: 1.0} for piece in pieces]
    return ConfusionNetwork("", columns)


def _places_of_gaps(words: list[list[str]]) -> Iterator[int]:
    return accumulate((len(pieces) + 1 for pieces in words), initial=0)


def _merged(earlier: Column, found: Column) -> Column:
    """The new marks share what the earlier ones have left to the empty word."""
    if EMPTY_WORD not in found:
        return earlier
    return earlier | {
        mark: earlier.get(mark, 0) * (mark != EMPTY_WORD) + earlier[EMPTY_WORD] * prob
        for mark, prob in found.items()
    }


def _inserted(network: ConfusionNetwork, gaps: list[Column]) -> Iterator[Column]:
    """Each gap goes right before the next word of the consensus, and the last at the very end."""
    word_places = [place for place, word in enumerate(network.best()) if word != EMPTY_WORD]
    for number, (start, stop) in enumerate(pairwise([0, *word_places, len(network.columns)])):
        yield from network.columns[start:stop]
        yield from gaps[number : number + 1]

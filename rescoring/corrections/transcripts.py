"""What the training references say about words: which phrases occur, between which others, and how likely."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice

from rescoring.corrections import numbers
from rescoring.corrections.ngrams import NGramModel
from rescoring.corrections.table import END, LONGEST, START, Context
from rescoring.corrections.words import Phrase

_LONGEST_FILLER = 3
_COMMON_WORDS = 200
_LETTERS = re.compile(r"\w+")


class Transcripts:
    """The counts and the language models of some references.

    Args:
        references: The words of each.
        heard: How often the recogniser heard each word in their lists.
    """

    def __init__(self, references: Sequence[Phrase], heard: Mapping[str, float]) -> None:
        self.references, self.heard = references, heard
        self.counts: Counter[Phrase] = Counter()  # of phrases, with the two ends as words
        for reference in references:
            padded = (START, *reference, END)
            for length in range(1, LONGEST + 2):
                self.counts.update(zip(*(padded[shift:] for shift in range(length)), strict=False))
        self.words = dict(Counter(word for reference in references for word in reference).most_common())
        fillers: dict[Context, list[Phrase]] = defaultdict(list)
        for phrase, _ in self.counts.most_common():
            if 2 <= len(phrase) <= 2 + _LONGEST_FILLER:
                fillers[phrase[0], phrase[-1]].append(phrase[1:-1])
        self.fillers = dict(fillers)  # what stands between two words, the commonest first
        self.trigrams = {trigram for word in self.words for trigram in trigrams_of(word)}
        self.language = numbers.language_of({word.lower() for word in self.words})
        self._common = {START, END, *islice(self.words, _COMMON_WORDS)}
        self.class_of = lru_cache(maxsize=1 << 16)(self._class_of)
        self.word_model = NGramModel(references)
        self.class_model = NGramModel([self.classes(reference) for reference in references])

    def classes(self, words: Phrase) -> Phrase:
        return tuple(map(self.class_of, words))

    def _class_of(self, word: str) -> str:
        """A common word stands for itself. The others are numbers, with their marks; letters; or words."""
        if numbers.is_number(word, self.language):
            return _LETTERS.sub("<number>", word)
        return word if word in self._common else "<letter>" if len(word) == 1 else "<word>"


def trigrams_of(word: str) -> list[str]:
    """The trigrams of its characters, in which its start and its end count too."""
    return [f" {word} "[start : start + 3] for start in range(len(word))]

"""Finding a text's words among those of a system or model that writes them another way."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.mixture.model import LanguageModel
from cslm.runtime.decisions import announce
from cslm.text.scripts import UNSPACED_RUN, characters_of, is_unspaced
from cslm.text.sentences import Text
from cslm.text.spelling import MARKERS, marks_apart

_SAMPLE, _EXAMPLES = 2000, 4  # sentences, and words
_NEARLY_ALL, _FEWEST_WORDS = 0.8, 5  # a word or two may just be rare
_LONGEST_WORD = 16  # characters, in a script without spaces
_RESERVED = re.compile("&#124;|&lt;|&amp;(?=.)")  # escapes that must stay


class _AnyCase:
    """A vocabulary that holds its words in every case."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = frozenset(words).difference(MARKERS)
        self._forms = {word.lower(): word for word in sorted(self.words)}  # so a form in lower case wins

    def __contains__(self, word: object) -> bool:
        return str(word).lower() in self._forms

    def form(self, word: str) -> str:
        return word if word in self.words else self._forms.get(word.lower(), word)


class Respeller:
    """Gives an unknown word the case, the splitting and the escapes with which a vocabulary has it.

    A sample of `sentences` gives the shares of words, and the script. Without `may_split`, words stay whole.
    """

    def __init__(self, vocabulary: Iterable[str], sentences: Sequence[str], may_split: bool = True) -> None:
        self._known, self._may_split = _AnyCase(vocabulary), may_split
        sample = sentences[:: len(sentences) // _SAMPLE + 1]
        self._counts = Counter(word for sentence in sample for word in sentence.split(" ") if word)
        self._is_unspaced = is_unspaced(sample)
        unknown = {word: count for word, count in self._counts.items() if word not in self._known.words}
        self._respelled = Counter({word: count for word, count in unknown.items() if self(word) != [word]})
        # Both are shares of all the running words.
        self.unknown_share = sum(unknown.values()) / max(self._counts.total(), 1)
        self.respelled_share = self._respelled.total() / max(self._counts.total(), 1)

    def __call__(self, word: str) -> list[str]:
        """The vocabulary's words for this one, or else the word itself."""
        if word in self._known or not self._may_split or _RESERVED.search(word):
            return [self._known.form(word)]
        parts = self._segmented(word) if self._is_unspaced else [word]
        pieces = [
            self._known.form(each)
            for part in parts
            for piece in marks_apart(part, self._known)
            for each in self._elided(piece)
        ]
        return pieces if any(piece in self._known for piece in pieces) else [word]

    def announce(self, path: FilePath, reader: str) -> None:
        """Say that the text at `path` is respelled for its `reader`, which is "model" or "system"."""
        word = self._respelled.most_common(1)[0][0]
        announce(
            f"{path}: {max(self.respelled_share, 0.01):.0%} of the words are known to the {reader} only in "
            f"another case or tokenisation, such as {word[:30]!r} as {' '.join(self(word))[:60]!r}, "
            "so it reads them in that way; respell=false turns this off"
        )

    def check(self, path: FilePath, reader: str) -> None:
        """Refuse a text of which almost no word is known, even so. Marks and numbers are in any language."""
        pieces: Counter[str] = Counter()
        for word, count in self._counts.items():
            own = (piece for piece in self(word) if piece.strip("'").isalpha() or UNSPACED_RUN.match(piece))
            pieces.update(dict.fromkeys(own, count))
        unknown = Counter({piece: count for piece, count in pieces.items() if piece not in self._known})
        size = len("".join(unknown)) if self._is_unspaced else len(unknown)
        if size >= _FEWEST_WORDS and (share := unknown.total() / pieces.total()) > _NEARLY_ALL:
            examples = " ".join(word[:20] for word, _ in unknown.most_common(_EXAMPLES))
            raise InputError(
                f"{path}: {share:.0%} of the words are unknown to the {reader}, "
                f"such as {examples!r}; check its language and tokenisation, or give respell=false"
            )

    def _elided(self, piece: str) -> list[str]:
        """Split after an apostrophe if the first part is known, as in "l' albergo" for "l'albergo"."""
        head, apostrophe, rest = piece.partition("'")
        if rest and piece not in self._known:
            for spelled in head + apostrophe, f"{head}&apos;":
                if spelled in self._known:
                    return [spelled, rest]
        return [piece]

    def _segmented(self, word: str) -> list[str]:
        return UNSPACED_RUN.sub(lambda run: f" {' '.join(self._longest_words(run[0]))} ", word).split()

    def _longest_words(self, run: str) -> Iterator[str]:
        """From left to right, the longest known word that starts there, or else one character."""
        rest = characters_of(run, attach_marks=True)
        while rest:
            starts = list(accumulate(rest[:_LONGEST_WORD]))
            size = max((size for size, start in enumerate(starts, 1) if start in self._known), default=1)
            yield starts[size - 1]
            del rest[:size]


def as_written(word: str) -> list[str]:
    """The respelling that changes nothing: it returns `word` as the only word."""
    return [word]


def respelling_for(
    model: LanguageModel, sentences: list[str], path: FilePath, may_split: bool, any_case: bool = False
) -> Callable[[str], list[str]]:
    """A function from each word of the text to the model's words for it.

    Args:
        model: The model that is to read the text. A text of which it knows almost no word is refused.
        sentences: The text, tokenised.
        path: Its name in messages.
        may_split: Whether a word may become several.
        any_case: Whether to compare words without their case, as a recaser does.
    """
    own = str.lower if any_case else model.units.spelling
    known = map(own, model.mixture.vocabulary.words) if any_case else model.mixture.vocabulary.words
    respeller = Respeller(known, list(Text.of(sentences).respelled(own)), may_split)
    respeller.check(path, "model")
    if not respeller.respelled_share:
        return as_written
    respeller.announce(path, "model")
    return cache(lambda word: [word] if (pieces := respeller(own(word))) == [own(word)] else pieces)

"""Finding a text's words among those of a system or model that writes them another way."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.text.spelling import MARKERS, marks_apart
from rescoring.speech.scripts import RUN, characters, is_unspaced

_SAMPLE, _EXAMPLES = 2000, 4  # sentences, and words
_NEARLY_ALL, _FEWEST_WORDS = 0.8, 5  # a word or two may just be rare
_LONGEST_WORD = 16  # characters, in a script without spaces
_RESERVED = re.compile("&#124;|&lt;|&amp;(?=.)")  # escapes that must stay


@dataclass(frozen=True)
class AnyCase:
    """A vocabulary that holds its words in every case."""

    words: frozenset[str]

    @cached_property
    def _forms(self) -> dict[str, str]:
        return {word.lower(): word for word in sorted(self.words)}  # so a form in lower case wins

    def __contains__(self, word: object) -> bool:
        return str(word).lower() in self._forms

    def form(self, word: str) -> str:
        return word if word in self.words else self._forms.get(word.lower(), word)


class Respeller:
    """Gives an unknown word the case, the splitting and the escapes with which it is known."""

    def __init__(self, vocabulary: Iterable[str], sentences: Sequence[str], may_split: bool = True) -> None:
        self._known, self._may_split = AnyCase(frozenset(vocabulary).difference(MARKERS)), may_split
        sample = sentences[:: len(sentences) // _SAMPLE + 1]
        self._counts = Counter(word for sentence in sample for word in sentence.split(" ") if word)
        self._is_unspaced = is_unspaced(sample)
        self._unknown = Counter(
            {word: n for word, n in self._counts.items() if word not in self._known.words}
        )
        self._cured = Counter({word: n for word, n in self._unknown.items() if self(word) != [word]})

    def __call__(self, word: str) -> list[str]:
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

    @property
    def cured_share(self) -> float:
        """Of all the running words."""
        return self._cured.total() / max(self._counts.total(), 1)

    @property
    def unknown_share(self) -> float:
        return self._unknown.total() / max(self._counts.total(), 1)

    def finding(self, reader: str) -> str:
        word = self._cured.most_common(1)[0][0]
        return (
            f"{max(self.cured_share, 0.01):.0%} of the words are known to the {reader} only in another case "
            f"or tokenisation, such as {word[:30]!r} as {' '.join(self(word))[:60]!r}"
        )

    def check(self, path: FilePath, reader: str) -> None:
        """Refuse a text of which almost no word is known, even so. Marks and numbers are in any language."""
        pieces: Counter[str] = Counter()
        for word, count in self._counts.items():
            pieces.update(
                {piece: count for piece in self(word) if piece.strip("'").isalpha() or RUN.match(piece)}
            )
        unknown = Counter({piece: count for piece, count in pieces.items() if piece not in self._known})
        is_enough = len(unknown) >= _FEWEST_WORDS or (
            self._is_unspaced and len("".join(unknown)) >= _FEWEST_WORDS
        )
        if is_enough and (share := unknown.total() / pieces.total()) > _NEARLY_ALL:
            examples = " ".join(word[:20] for word, _ in unknown.most_common(_EXAMPLES))
            raise InputError(
                f"{path}: {share:.0%} of the words are unknown to the {reader}, "
                f"such as {examples!r}; check its language and tokenisation, or give respell=false"
            )

    def _elided(self, piece: str) -> list[str]:
        """As in "l' albergo"."""
        head, apostrophe, rest = piece.partition("'")
        if rest and piece not in self._known:
            for spelled in head + apostrophe, f"{head}&apos;":
                if spelled in self._known:
                    return [spelled, rest]
        return [piece]

    def _segmented(self, word: str) -> list[str]:
        return RUN.sub(lambda run: f" {' '.join(self._longest_words(run[0]))} ", word).split()

    def _longest_words(self, run: str) -> Iterator[str]:
        """From left to right, the longest known word that starts there, or else one character."""
        rest = characters(run)
        while rest:
            starts = list(accumulate(rest[:_LONGEST_WORD]))
            size = max((size for size, start in enumerate(starts, 1) if start in self._known), default=1)
            yield starts[size - 1]
            del rest[:size]

"""Respells stray words: unknown ones that a model knows in another spelling, however few they are.

Each word is judged by itself, and a subword by its own sentence, so a new spelling is the same in any batch,
window or shard.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from cslm.text.scripts import UNSPACED, characters_of
from cslm.text.sentences import Text
from cslm.text.spelling import ESCAPE, is_mark, is_tag
from cslm.text.units import SWITCHES, Units, has_subwords, joined_subwords
from cslm.text.vocabulary import END, Vocabulary

RARELY, _OFTEN = 0.02, 0.15  # shares of a model's vocabulary
_MODEL_WORDS = 2000  # that are looked at
_PUNCTUATION = ("split_punctuation", "strip_punctuation")


def with_strays_cured(
    text: Text, vocabulary: Vocabulary, switches: Collection[str]
) -> tuple[Text, list[str]]:
    """Respell the text's unknown words where one of the `switches` makes them known to `vocabulary`.

    Returns:
        The text, in which known words stay as they are, and the names of the switches that were needed.
    """
    unknown = vocabulary.lacked(text.vocabulary.words)
    names = [name for name in fitting_switches(unknown, vocabulary) if name in switches]
    if not names:
        return text, []
    if "join_subwords" in names:
        others = [name for name in switches if name != "join_subwords"]
        text, used = with_strays_cured(_with_pieces_joined(text, unknown), vocabulary, others)
        return text, ["join_subwords", *used]
    if "split_punctuation" in names:  # a model that knows the marks should see them
        names = [name for name in names if name != "strip_punctuation"]
    cures = _cures(unknown, vocabulary, names)
    if not cures:
        return text, []
    used = [name for name in names if _cures(list(cures), vocabulary, set(names) - {name}) != cures]
    return text.with_words_split(lambda word: cures.get(word, [word])), used or names


def fitting_switches(unknown: Sequence[str], vocabulary: Vocabulary) -> list[str]:
    """The switches that change an `unknown` word, and that describe how the model's words are written.

    Without the second test, a cased model would lose its capitals to one name that it does not know.
    """
    if not unknown:
        return []
    own = vocabulary.derived(_Spelling)
    has_marks = any(map(is_mark, set("".join(unknown)))) or any(map(is_tag, unknown))
    needs_peeling = has_marks and own.share(_ends_in_mark) < _OFTEN
    fits = {
        "lowercase": any(map(_has_upper_case, unknown)) and own.share(_has_upper_case) <= RARELY,
        "uppercase": any(map(_has_lower_case, unknown)) and own.share(_has_lower_case) <= RARELY,
        "unescape": any(map(ESCAPE.search, unknown)),
        "join_subwords": has_subwords(unknown) and not own.share(_is_subword),
        "characters": any(len(characters_of(word)) > 1 for word in unknown)
        and own.share(_is_unspaced_word) < _OFTEN * own.share(UNSPACED.search),
        "split_punctuation": needs_peeling and any(mark in vocabulary for mark in ".,?!。"),
        "strip_punctuation": needs_peeling,
    }
    return [name for name in SWITCHES if fits.get(name)]


class _Spelling:
    """How the words of a model's `vocabulary` are written. Each trait is counted once."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._words = vocabulary_sample(vocabulary)
        self._shares: dict[Callable[[str], object], float] = {}

    def share(self, has_trait: Callable[[str], object]) -> float:
        if has_trait not in self._shares:
            self._shares[has_trait] = sum(map(bool, map(has_trait, self._words))) / max(len(self._words), 1)
        return self._shares[has_trait]


def vocabulary_sample(vocabulary: Vocabulary) -> list[str]:
    """An even sample of the vocabulary, without tags such as [NOISE], which are not written as words are."""
    words = vocabulary.words[END + 1 :: len(vocabulary) // _MODEL_WORDS + 1]
    return [word for word in words if word[0] + word[-1] not in ("<>", "[]")]


def _cures(words: Sequence[str], vocabulary: Vocabulary, names: Collection[str]) -> dict[str, list[str]]:
    """The words that become known ones under these switches, and what each becomes."""
    if not names:
        return {}
    groups = defaultdict(list)
    for word in words:
        if own := _switches_for(word, names):
            groups[own].append(word)
    cures = {}
    for own, group in groups.items():
        units = Units.of(own)
        for word, spelled in zip(group, units.applied(Text.of(group), vocabulary), strict=True):
            pieces = spelled.split(" ") if spelled else []
            are_known = [piece in vocabulary for piece in pieces]
            if all(are_known) or (any(are_known) and bool(units.characters) and UNSPACED.search(word)):
                cures[word] = pieces
    return cures


def _switches_for(word: str, names: Collection[str]) -> frozenset[str]:
    """Those of the switches that are tried on this word. Some may be there only for other words."""
    own = set(names)
    # Clean text has words with these marks too, such as "dickens'" and, if it is tokenised, "st.".
    harmless = "'-." if "split_punctuation" in names else "'-"
    if word.isalnum() or not (is_tag(word) or any(map(is_mark, set(word).difference(harmless)))):
        own.difference_update(_PUNCTUATION)
    if own >= {"lowercase", "uppercase"}:  # a model with few cased letters fits both
        own.remove("uppercase" if _has_upper_case(word) else "lowercase")
    return frozenset(own)


def _with_pieces_joined(text: Text, unknown: Sequence[str]) -> Text:
    """Only sentences with an `unknown` subword are joined: a known word may merely look like one."""
    pieces = set(filter(_is_subword, unknown))
    lines = (line if pieces.isdisjoint(line.split(" ")) else joined_subwords(line) for line in text)
    return replace(Text.of(lines), sources=text.sources)


def _has_upper_case(word: str) -> bool:
    return word.lower() != word


def _has_lower_case(word: str) -> bool:
    return word.upper() != word


def _is_subword(word: str) -> bool:
    return has_subwords([word])


def _is_unspaced_word(word: str) -> bool:
    return len(UNSPACED.findall(word)) > 1


def _ends_in_mark(word: str) -> bool:
    return word[-1] in ".,?!;:" and word[0].isalnum()

"""A language model as the search uses it: matched to the labels, and with its words in a tree."""

import unicodedata
from functools import partial

import numpy as np

from cslm.backoff.building import layout_of, trie_over
from cslm.backoff.linked import table_of
from cslm.errors import InputError
from cslm.interfaces import Lines
from cslm.mixture.model import LanguageModel
from cslm.runtime.decisions import announce, announce_once
from cslm.text.matching import Matching
from cslm.text.ngrams import NGrams
from cslm.text.scripts import UNSPACED
from cslm.text.sentences import Text
from cslm.text.spelling import is_mark, unescaped
from cslm.text.strays import RARELY, fitting_switches, vocabulary_sample
from cslm.text.units import EXCLUSIVE_SWITCHES, Units, has_subwords
from cslm.text.vocabulary import END, START, UNKNOWN, Vocabulary
from rescoring.recognition.ctc.found import Found
from rescoring.recognition.ctc.labels import Alphabet, as_bytes
from rescoring.recognition.ctc.letters import ROOT, GrownTree
from rescoring.recognition.ctc.lexicon import NODE, Lexicon
from rescoring.recognition.ctc.ngrams import IMPOSSIBLE

_FIRST_WORD = END + 1
_INSIDE_WORDS = "'\N{RIGHT SINGLE QUOTATION MARK}-"
_SIGMAS = ("\N{GREEK SMALL LETTER FINAL SIGMA}", "\N{GREEK SMALL LETTER SIGMA}")
_LEAST_SHARE_WRITTEN = 0.2  # of a model's words must have some letter that the labels have

_NO_TABLE = trie_over({name: np.zeros(size, kind) for name, (kind, size) in layout_of([0]).items()})
NO_LEXICON = Lexicon(np.zeros(ROOT + 1, NODE), _NO_TABLE, 0, 0.0, 0.0, 0.0)


class MatchedModel:
    """A model, with the switches under which it knows the words that some labels write.

    Args:
        model: Only its left-to-right mixture is used.
        alphabet: The labels, from which open switches are guessed, since there is no text yet.
        keys: The user's switches.

    Attributes:
        asked: The word model that the search must stop for, or None if kernels can look it up.
        reads_characters: Whether each character of a script without spaces is a word to it.
        is_searched_exactly: Whether the search's scores are final. It only approximates what the switches do
            to punctuation, and to letters that have several forms.
    """

    def __init__(self, model: LanguageModel, alphabet: Alphabet, keys: Units) -> None:
        if model.reads_source:
            raise InputError(
                f"{model.name}: reads a source, which the search cannot give it; rescore with it"
            )
        self._model, self.vocabulary = model.forward_only(), model.mixture.vocabulary
        self._units = units = _guessed_units(model, alphabet, keys | model.units)
        self._matching = Matching.of_keys(units)
        self._has_clitics = _has_clitics(self.vocabulary)
        self.reads_characters = bool(units.characters)
        self._reads_marks = bool(units.split_punctuation or units.strip_punctuation)
        self.is_searched_exactly = not self._reads_marks and all(map(_is_plain, alphabet.characters))
        member, *others = model.mixture.members.values()
        self._table = None if others else table_of(member)
        self.asked = None if self._table else model.word_model
        if not units.allow_unknown:
            self._check_can_be_written(alphabet)

    def features(self, found: Found) -> tuple[list[float], list[float]]:
        """Each text's log probability and count of unknown words, as `cslm score` and `rescore` find them."""
        if self.is_searched_exactly:
            log_probs = found.model_log_probs + self._model.unknown_log_share * found.unknown_words
            return log_probs.tolist(), found.unknown_words.astype(float).tolist()
        texts = found.texts
        lines, say = Lines(Text.of(texts), texts), partial(announce_once, self)
        log_probs, unknown_words = self._model.score_lines(lines, self._matching, say=say)
        return log_probs[0].tolist(), unknown_words.astype(float).tolist()

    def spelling(self, written: str) -> str:
        """What a label adds to the model's words, given what it adds to the text."""
        units = self._units
        written = written.lower() if units.lowercase else written.upper() if units.uppercase else written
        if units.characters:
            written = UNSPACED.sub(r" \g<0> ", written)
        return _as_compared("".join(map(self._mark_spelling, written)) if self._reads_marks else written)

    def lexicon(self, weight: float, unknown_weight: float, letter_weight: float) -> Lexicon:
        """The model for the kernels, with these weights of its score, its unknown words and their letters."""
        unknown_bonus = weight * self._model.unknown_log_share + unknown_weight
        estimates = weight * self._estimates()
        estimates[UNKNOWN] += unknown_bonus
        nodes = _lexicon_nodes(self.vocabulary.derived(_word_tree), estimates)
        lexicon = Lexicon(nodes, _NO_TABLE, 0, weight, unknown_bonus, letter_weight)
        if self._table is None:
            return lexicon
        first_state = int(self._table.states(np.array([[START]]))[0])
        return lexicon._replace(table=self._table.trie, first_state=first_state)

    def _estimates(self) -> np.ndarray:
        """The log probability of each word, where nothing is known of those before it."""
        model = self._table or self._model.word_model
        words = np.arange(len(self.vocabulary), dtype=np.int32)
        context = np.full((1, model.order - 1), UNKNOWN, np.int32)
        return np.maximum(
            model.log_probs(NGrams(context, np.zeros_like(words), words)), IMPOSSIBLE, dtype=float
        )

    def _mark_spelling(self, character: str) -> str:
        if character == "-" or not is_mark(character):
            return character
        if character in _INSIDE_WORDS:
            return " '" if self._units.split_punctuation and self._has_clitics else "'"
        return f" {character} " if self._units.split_punctuation else ""

    def _check_can_be_written(self, alphabet: Alphabet) -> None:
        """A model that knows no text of these labels would only make the search worse."""
        words = vocabulary_sample(self.vocabulary)
        letters = set(self.spelling("".join(alphabet.characters)))
        if sum(has_subwords([word]) for word in words) > RARELY * len(words):
            fault = "it was trained on subwords; train it again with join_subwords=true"
        elif sum(not letters.isdisjoint(_as_compared(word)) for word in words) < _LEAST_SHARE_WRITTEN * len(
            words
        ):
            fault = (
                f"the labels cannot write words such as {words[-1]!r:.30}; check its language and its case"
            )
        elif alphabet.is_unspaced and " " not in letters:
            fault = "the labels write no spaces; train it with characters=true"
        else:
            return
        raise InputError(
            f"{self._model.name}: would know almost no word of a transcript, since {fault}, "
            "or give allow_unknown=true"
        )


def _guessed_units(model: LanguageModel, alphabet: Alphabet, keys: Units) -> Units:
    """`keys`, with those of its open switches turned on that make the labels' words the model's."""
    vocabulary, characters = model.mixture.vocabulary, sorted(alphabet.characters)
    letters = "".join(filter(str.isalpha, characters))
    marks = [mark for mark in characters if is_mark(mark) and mark not in _INSIDE_WORDS]
    fitting = set(fitting_switches([letters, *marks], vocabulary))
    words = vocabulary_sample(vocabulary)
    if letters.isupper() and sum(word != word.upper() for word in words) > RARELY * len(words):
        fitting.add("lowercase")  # even a cased model reads lower case better than upper case
    if "'" in characters and _has_clitics(vocabulary):
        fitting.add("split_punctuation")
    fitting &= set(keys.open_switches)
    fitting -= {other for one, other in EXCLUSIVE_SWITCHES if one in fitting}
    if fitting:
        on, off = (" ".join(f"{name}={value}" for name in sorted(fitting)) for value in ("true", "false"))
        announce(
            f"{model.name}: its words are not written as the labels write them; "
            f"it is scored with {on} ({off} turns that off)"
        )
    return keys | Units.of(fitting)


def _has_clitics(vocabulary: Vocabulary) -> bool:
    """Whether its text was tokenised as "it 's"."""
    forms = ("'s", "'S", "&apos;s")
    return any(form in vocabulary for form in forms) and not ("it's" in vocabulary or "IT'S" in vocabulary)


def _is_plain(character: str) -> bool:
    """Whether every switch does the same to it in any word."""
    return (character.isalnum() and character.lower() not in _SIGMAS) or character in " '-"


def _as_compared(letters: str) -> str:
    """A form in which a word is the sum of its labels: accents apart, and no special sigma at its end."""
    return unicodedata.normalize("NFD", letters).replace(*_SIGMAS)


def _word_tree(vocabulary: Vocabulary) -> GrownTree:
    """Of all but the markers."""
    lines = "\n".join([*vocabulary.words[_FIRST_WORD:], ""])
    if _has_clitics(vocabulary):  # which Moses's tokeniser writes as &apos;s
        lines = unescaped(lines)
    return GrownTree.of(as_bytes(_as_compared(lines)).split(b"\n")[:-1])


def _lexicon_nodes(grown: GrownTree, estimates: np.ndarray) -> np.ndarray:
    nodes, tree = np.zeros(len(grown.depths), NODE), grown.tree
    nodes["first_child"], nodes["children"], nodes["letter"] = (
        tree.children[:-1],
        np.diff(tree.children),
        tree.letters,
    )
    nodes["word"] = grown.at_ends(np.arange(_FIRST_WORD, len(estimates)), UNKNOWN)
    nodes["estimate"] = estimates[nodes["word"]]
    nodes["look_ahead"] = grown.highest_below(estimates[_FIRST_WORD:], estimates[UNKNOWN])
    nodes["look_ahead"][ROOT] = 0.0
    return nodes

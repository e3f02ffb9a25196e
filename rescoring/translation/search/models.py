"""Language models as the search asks them: to continue many contexts, each by a phrase.

While arcs are chosen, a mixture's back-off member stands in for it as its guide. The mixture then scores the
chosen arcs in one batch for each stack, so every score in the graph is exact. A model without such a table,
such as a KenLM binary, is estimated without context instead, and more arcs are kept.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cslm.arrays.ragged import ranges, row_numbers
from cslm.arrays.spans import offsets_of
from cslm.backoff import BackoffTable
from cslm.backoff.linked import table_of
from cslm.disk.links import Origin
from cslm.errors import InputError
from cslm.mixture.cache import NGramCache
from cslm.mixture.model import LanguageModel
from cslm.text.matching import Matching, sample_of
from cslm.text.selections import sentences_of
from cslm.text.sentences import Text
from cslm.text.units import Units
from cslm.text.vocabulary import END, START, UNKNOWN
from rescoring.translation.search.continuations import ScoredPhrases
from rescoring.translation.word_maps import WordMap

# From contexts, the rows of their phrases, and whether </s> follows: log probabilities, and the new contexts.
Continuation = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class SearchModel:
    """A language model as a feature of the search.

    A context is a row of int32: the state of a back-off table, or the last words for any other model.
    """

    model: LanguageModel
    word_map: WordMap = field(default_factory=WordMap)
    unknown_feature: str | None = None  # counts the words that it lacks

    def __post_init__(self) -> None:
        if self.model.reads_source:
            raise InputError(
                f"{self.name}: reads the source, which the search cannot give it; rescore with it"
            )

    @classmethod
    def of(cls, table: BackoffTable) -> Self:
        return cls(LanguageModel.of(table))

    @property
    def origin(self) -> Origin | None:
        """Where a user's model comes from. A system links to such a model, and does not copy it."""
        return self.model.origin

    @property
    def name(self) -> str:
        return self.origin.name if self.origin else "the model"

    def matched(self, targets: Text, keys: Units, opt_out: str = "") -> Self:
        """The model with the switches under which it knows a system's `targets`.

        `keys` are the user's switches. `opt_out` is the key that messages name for turning this off.
        """
        matching = Matching((self.model.units | keys).word_by_word())
        text = self.word_map.applied(sample_of(targets))
        units = matching.settled(text, self.model.known_words, self.name, opt_out=opt_out).target
        return replace(self, model=replace(self.model, units=units))

    @cached_property
    def table(self) -> BackoffTable | None:
        """The back-off table, if that is all that the model is."""
        member, *others = self.model.mixture.members.values()
        return None if others else table_of(member)

    @cached_property
    def guide(self) -> "SearchModel | None":
        """The back-off model that kernels ask when they choose arcs: this one, or a member of its mixture."""
        tables = filter(None, map(table_of, self.model.mixture.members.values()))
        units = self.model.units
        guides = (SearchModel(LanguageModel.of(table, units), self.word_map) for table in tables)
        return self if self.table else next(guides, None)

    def guide_contexts(self, contexts: np.ndarray) -> np.ndarray:
        """The guide's contexts for these of the model's own."""
        assert self.guide and self.guide.table
        return contexts if self.table else self.guide.table.states(self._guide_ids[contexts])[:, None]

    def encoded(self, phrases: Text) -> Text:
        """The phrases in the model's spellings and ids."""
        spelled = self._scorer.units.applied(self.word_map.applied(phrases))
        return spelled.encoded(self.model.mixture.vocabulary)

    def unknown_words(self, phrases: Text) -> np.ndarray:
        """How many words of each phrase the model lacks."""
        return np.diff(offsets_of(self.encoded(phrases).tokens == UNKNOWN)[phrases.offsets])

    def sentence_log_probs(self, sentences: Text) -> np.ndarray:
        return self._scorer.score_text(self.word_map.applied(sentences)).log_probs[0]

    def estimates(self, phrases: Text) -> np.ndarray:
        """The log probability of each phrase, when nothing is known of its context."""
        model, rows = self.guide or self, np.arange(len(phrases))
        contexts = model._contexts(UNKNOWN, len(phrases))
        return model.continuation(phrases)(contexts, rows, np.zeros(len(rows), bool))[0]

    def first_contexts(self, count: int) -> np.ndarray:
        """`count` copies of the context at the start of a sentence."""
        return self._contexts(START, count)

    def continuation(self, phrases: Text) -> Continuation:
        """The function that continues contexts by any of these phrases, for one search."""
        encoded = self.encoded(phrases)
        if self.table:
            return ScoredPhrases.of(self.table.trie, encoded).continuation
        return partial(self._continued_in_one_batch, NGramCache(self.model.word_model), encoded)

    @cached_property
    def _scorer(self) -> LanguageModel:
        """The search scores phrase by phrase, so each word must stay one word."""
        return replace(self.model, backward=None, units=self.model.units.word_by_word())

    @cached_property
    def _guide_ids(self) -> np.ndarray:
        assert self.guide
        return self.guide.model.mixture.vocabulary.ids(self.model.mixture.vocabulary.words)

    def _contexts(self, word: int, count: int) -> np.ndarray:
        words = np.full((1, self.model.mixture.order - 1), word, np.int32)
        return np.repeat(self.table.states(words)[:, None] if self.table else words, count, axis=0)

    def _continued_in_one_batch(
        self, cache: NGramCache, phrases: Text, contexts: np.ndarray, rows: np.ndarray, is_last: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        count, width = contexts.shape
        if not count:
            return np.zeros(0), contexts
        chosen = sentences_of(phrases, rows)
        lengths = chosen.lengths
        starts = offsets_of(width + lengths + 1)
        tokens, starts = np.full(starts[-1], END, np.int32), starts[:-1]
        tokens[starts[:, None] + np.arange(width)] = contexts
        tokens[ranges(starts + width, lengths)] = chosen.tokens
        windows = sliding_window_view(tokens, width + 1)
        ngrams = windows[ranges(starts, lengths + is_last)]
        log_probs = cache.log_probs(ngrams) + self.model.unknown_log_share * (ngrams[:, -1] == UNKNOWN)
        sums = np.bincount(row_numbers(offsets_of(lengths + is_last)), log_probs, count)
        return sums, windows[starts + lengths, :width]

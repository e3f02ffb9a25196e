"""The units in which a model learns a text, where no key has chosen them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cslm.runtime.decisions import announce
from cslm.text.matching import KnownWords, Matching, sample_of
from cslm.text.sentences import Text
from cslm.text.spelling import UNSPACED
from cslm.text.units import Units, has_subwords
from cslm.text.vocabulary import Vocabulary

_LONG_RUN = 5  # characters without a space; nearly all words of a segmented text are shorter


def training_units(
    keys: Units, texts: Sequence[Text], dev: Text | None = None, inherited: Vocabulary | None = None
) -> Units:
    """`keys`, with the open switches that training needs. `inherited` are an earlier model's words."""
    sample = Text.join([sample_of(replace(text, sources=None)) for text in texts])
    if inherited:  # a new domain may have many new words, which is no reason to refuse it
        matching = Matching(replace(keys, allow_unknown=True)).settled(
            sample, KnownWords(inherited), "train.text"
        )
        return replace(matching.target, allow_unknown=keys.allow_unknown)
    is_in_pieces = has_subwords(sample.vocabulary.words)
    if keys.join_subwords is None and is_in_pieces and dev and not has_subwords(dev.vocabulary.words):
        announce(
            "train.text: is in subwords and dev is not, so the model learns whole words "
            "(join_subwords=false turns that off)"
        )
        keys = replace(keys, join_subwords=True)
    if keys.characters is None and is_unsegmented(keys.applied(sample)):
        announce(
            "train.text: has no spaces between its words, so the model learns characters "
            "(characters=false turns that off)"
        )
        keys = replace(keys, characters=True)
    return keys


def is_unsegmented(text: Text) -> bool:
    """Whether most of its letters stand in long runs of a script that has no spaces."""
    words, counts = text.vocabulary.words, text.counts()
    unspaced = np.array([len(UNSPACED.findall(word)) for word in words])
    return 2 * (counts * unspaced)[unspaced >= _LONG_RUN].sum() > counts @ np.array(list(map(len, words)))

"""The units in which a model learns a text, where no key has chosen them."""

from collections.abc import Sequence
from dataclasses import replace

from cslm.runtime.decisions import announce
from cslm.text.matching import KnownWords, Matching, sample_of
from cslm.text.scripts import is_unsegmented
from cslm.text.sentences import Text
from cslm.text.units import Units, has_subwords
from cslm.text.vocabulary import Vocabulary


def training_units(
    keys: Units, texts: Sequence[Text], dev: Text | None = None, inherited: Vocabulary | None = None
) -> Units:
    """The user's switches, with those turned on that they left open and that training needs.

    Args:
        keys: The switches as the user gave them.
        texts: The training texts.
        dev: The held-out text, if there is one.
        inherited: The words of the model that training starts from, if there is one.
    """
    sample = Text.join([sample_of(replace(text, sources=None)) for text in texts])
    if inherited:  # a new domain may have many new words, which is no reason to refuse it
        lenient = Matching(replace(keys, allow_unknown=True))
        units = lenient.settled(sample, KnownWords(inherited), "train.text").target
        return replace(units, allow_unknown=keys.allow_unknown)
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

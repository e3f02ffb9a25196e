"""A system's input, in the system's own words: text, or confusion networks."""

from dataclasses import replace
from functools import cache

import numpy as np

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.files import Role, SentenceFile
from cslm.text.sentences import Text
from cslm.text.units import has_subwords, joined_subwords
from rescoring.speech.arrays import ConfusionArrays
from rescoring.speech.reading import UtteranceReader
from rescoring.speech.respelling import Respeller
from rescoring.translation.limits import LONGEST_INPUT
from rescoring.translation.system import System
from rescoring.translation.tokens import Tokenizer

# Any text has a few words that a system happens to know in another case. These shares are beyond that:
_MANY_RESPELLED = 0.15  # of the running words
_SOME_RESPELLED, _OF_THE_UNKNOWN = 0.03, 0.4
_SAMPLE = 5000  # sentences


def read_source(path: FilePath, tokenizer: Tokenizer, reader: UtteranceReader) -> ConfusionArrays:
    """Read text or a recogniser's output with `reader`, and split its words with `tokenizer`."""
    utterances = reader.read(path, Role.SOURCE)
    if isinstance(utterances, SentenceFile):
        source = ConfusionArrays.of_text(tokenizer.text(utterances.texts), utterances.names())
    else:
        source = ConfusionArrays.of(reader.tokenised(utterances, tokenizer.split_word))
    return _checked(source, path)


def respelled_source(
    source: ConfusionArrays, system: System, path: FilePath, may_refuse: bool = True
) -> ConfusionArrays:
    """The source in the case and tokenisation of the system's tables, if many of its words need that.

    `path` names it in messages. With `may_refuse`, a source of which almost no word is known is an error.
    """
    known = {word for table in system.tables.values() for word in table.source_words.words}
    if source.is_text and has_subwords(source.columns.vocabulary.words) and not has_subwords(list(known)):
        announce(
            f"{path}: is in subwords, unlike the system's text, so they are joined; respell=false keeps them"
        )
        source = ConfusionArrays.of_text(Text.of(map(joined_subwords, _best_words(source))), source.ids)
    respeller = Respeller(known, _best_words(source.part(slice(0, min(len(source), _SAMPLE)))))
    if may_refuse:
        respeller.check(path, "system")
    least_share = min(_MANY_RESPELLED, max(_SOME_RESPELLED, _OF_THE_UNKNOWN * respeller.unknown_share))
    if respeller.respelled_share < least_share:
        return source
    respeller.announce(path, "system")
    spell = cache(respeller)
    respelled = ConfusionArrays.of([network.respelled(spell) for network in source.unpacked()])
    return _checked(replace(respelled, is_text=source.is_text), path)


def _best_words(source: ConfusionArrays) -> list[str]:
    return [network.consensus_text() for network in source.unpacked()]


def _checked(source: ConfusionArrays, path: FilePath) -> ConfusionArrays:
    if not len(source):
        raise InputError(f"{path}: the file is empty; check the step that wrote it")
    if (lengths := source.lengths).max() <= LONGEST_INPUT:
        return source
    row = np.argmax(lengths > LONGEST_INPUT)
    if source.is_text:
        place, unit, remedy = f"{path}:{row + 1}", "words", "give one sentence a line"
    else:
        place, unit, remedy = f"{path}: utterance {source.ids[row]}", "columns", "cut it, or prune it more"
    raise InputError(f"{place}: has {lengths[row]} {unit}, and the most is {LONGEST_INPUT}; {remedy}")

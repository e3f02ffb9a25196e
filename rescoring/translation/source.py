"""A system's input, in its own words: text, or the networks of whatever a recogniser wrote."""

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
_MANY_CURED = 0.15  # of the running words
_SOME_CURED, _OF_THE_UNKNOWN = 0.03, 0.4
_SAMPLE = 5000  # sentences


def read_source(path: FilePath, tokenizer: Tokenizer, reader: UtteranceReader) -> ConfusionArrays:
    heard = reader.read(path, Role.SOURCE)
    if isinstance(heard, SentenceFile):
        source = ConfusionArrays.of_text(tokenizer.text(heard.texts), heard.names())
    else:
        split = cache(tokenizer.split_word)
        source = ConfusionArrays.of([reader.network(each).respelled(split) for each in heard])
    return _checked(source, path)


def respelled_source(
    source: ConfusionArrays, system: System, path: FilePath, may_refuse: bool = True
) -> ConfusionArrays:
    """In the case and tokenisation of the system's tables, if it has others."""
    known = {word for table in system.tables.values() for word in table.source_words.words}
    if source.is_text and has_subwords(source.columns.vocabulary.words) and not has_subwords(list(known)):
        announce(
            f"{path}: is in subwords, unlike the system's text, so they are joined; respell=false keeps them"
        )
        source = ConfusionArrays.of_text(Text.of(map(joined_subwords, _best_words(source))), source.ids)
    respeller = Respeller(known, _best_words(source.part(slice(0, min(len(source), _SAMPLE)))))
    if may_refuse:
        respeller.check(path, "system")
    if respeller.cured_share < min(_MANY_CURED, max(_SOME_CURED, _OF_THE_UNKNOWN * respeller.unknown_share)):
        return source
    announce(
        f"{path}: {respeller.finding('system')}, so it reads them in that way; respell=false turns this off"
    )
    spell = cache(respeller)
    respelled = ConfusionArrays.of([network.respelled(spell) for network in source.networks()])
    return _checked(replace(respelled, is_text=source.is_text), path)


def _best_words(source: ConfusionArrays) -> list[str]:
    return [" ".join(network.consensus()) for network in source.networks()]


def _checked(source: ConfusionArrays, path: FilePath) -> ConfusionArrays:
    if not len(source):
        raise InputError(f"{path}: the file is empty; check the step that wrote it")
    for row in np.flatnonzero(source.lengths > LONGEST_INPUT)[:1]:
        place = f"{path}:{row + 1}" if source.is_text else f"{path}: utterance {source.ids[row]}"
        unit, remedy = (
            ("words", "give one sentence a line")
            if source.is_text
            else ("columns", "cut it, or prune it more")
        )
        raise InputError(
            f"{place}: has {source.lengths[row]} {unit}, and the most is {LONGEST_INPUT}; {remedy}"
        )
    return source

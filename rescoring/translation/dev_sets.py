"""The sentences that a system is tuned on, and how its output is compared with their references."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, Files
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.references import References
from rescoring.metrics.settling import settle
from rescoring.speech.arrays import ConfusionArrays
from rescoring.speech.punctuation import marks_are_attached
from rescoring.speech.reading import UtteranceReader
from rescoring.speech.transcripts import references_of, with_undecoded
from rescoring.translation.source import read_source, respelled_source
from rescoring.translation.system import System
from rescoring.translation.tokens import Tokenizer


class DevSet(NamedTuple):
    """The source sentences and the references that a system is tuned on."""

    path: FilePath  # of the source
    source: ConfusionArrays
    references: list[list[str]]  # each sentence's, tokenised

    def respelled(self, system: System, may_refuse: bool) -> Self:
        """With the source in the system's own case and tokenisation."""
        return self._replace(source=respelled_source(self.source, system, self.path, may_refuse))

    def only(self, is_kept: np.ndarray) -> Self:
        """With the sentences that a mask chooses."""
        if is_kept.all():
            return self
        source = ConfusionArrays.of(list(compress(self.source.unpacked(), is_kept)))
        references = list(compress(self.references, is_kept))
        return self._replace(source=replace(source, is_text=self.source.is_text), references=references)


def read_dev_set(
    path: FilePath,
    refs: Files,
    tokenizers: tuple[Tokenizer, Tokenizer],
    reader: UtteranceReader,
    ignore_undecoded: bool,
) -> DevSet:
    """Read a source and its references, each with its side's tokeniser.

    Unless `ignore_undecoded`, a reference without a source gets an empty one, so its words count as missed.
    """
    source = read_source(path, tokenizers[0], reader)
    references = references_of(source.ids, source.filled, refs, reader.ids, ignore_undecoded)
    source = source.part(slice(0, len(references))).with_empty(list(references.undecoded))
    return DevSet(path, source, [list(map(tokenizers[1].split, own)) for own in with_undecoded(references)])


def tuning_conventions(
    keys: Conventions, dev_sets: Iterable[DevSet], sample: Strings, is_tokenised: bool
) -> Conventions:
    """How the metric should compare a system's output with the references.

    Args:
        keys: What the user has decided about case and punctuation.
        dev_sets: The sets whose references the output is compared with.
        sample: Some of the target side of the training text. It stands in for the output.
        is_tokenised: Whether the system's tokeniser has split both. If not, only one of them may be raw.
    """
    keys = replace(keys, ignore_noise=False, ignore_spaces=False, alternations=False)  # build lacks these
    references = [References.of(dev.references) for dev in dev_sets]
    is_alike = is_tokenised or all(
        marks_are_attached(list(each.texts)) == marks_are_attached(list(sample)) for each in references
    )
    keys = replace(keys, tokenize="none", unescape=False) if is_alike else keys
    return settle(keys, *((sample, each) for each in references))

"""Reference translations or transcripts, joined to a list's sentences."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.disk.files import Files, paths_of
from cslm.errors import InputError
from rescoring.metrics.sentence_files import SentenceFile
from rescoring.nbest.lists import NBest

_LEAST_COMPARED, _MOST_COMPARED = 20, 500  # sentences

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class References:
    """Sentence i has the texts from `offsets[i]` to `offsets[i + 1]`, and always at least one."""

    texts: Strings
    offsets: np.ndarray  # int64

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Self:
        """Each sentence's references. Blank ones are absent, unless the sentence has no other."""
        kept = [[text for text in texts if text.strip()] or [""] for texts in sentences]
        counts = np.array([len(texts) for texts in kept], np.int64)
        return cls(Strings.of(text for texts in kept for text in texts), offsets_of(counts))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def by_sentence(self) -> list[list[str]]:
        texts = list(self.texts)
        return [texts[start:end] for start, end in zip(self.offsets[:-1], self.offsets[1:], strict=True)]


def read_references(paths: Files, ids: Sequence[str]) -> References:
    """The references of these sentences, from files of one a line, matched by number, name or order."""
    return References.of(zip(*(_lines_for(file, ids) for file in reference_files(paths)), strict=True))


def references_for(nbest: NBest, paths: Files | None) -> References | None:
    """From the files, or else from the list, if it holds them."""
    if paths is not None:
        references = read_references(paths, nbest.ids)
        if _seem_unrelated(nbest, references):
            _log.warning(
                "%s: each list is about as like another sentence's reference as its own; check that these "
                "are the list's references, in its order",
                paths_of(paths)[0],
            )
        return references
    if nbest.references is None:
        return None
    for sentence, texts in zip(nbest.ids, nbest.references, strict=True):
        if not texts:
            raise InputError(
                f"the list holds references, but none for sentence {sentence}; give them as files"
            )
    return References.of(nbest.references)


def _seem_unrelated(nbest: NBest, references: References) -> bool:
    """By shared runs of three characters, which survive subwords, tokenisers and scripts without spaces."""

    def runs(texts: Strings, offsets: np.ndarray) -> list[set[str]]:
        letters = ("".join(text.casefold().split()) for text in texts.take(offsets[:-1][:_MOST_COMPARED]))
        return [{text[start : start + 3] for start in range(len(text) - 2)} for text in letters]

    guessed, wanted = runs(nbest.texts, nbest.offsets), runs(references.texts, references.offsets)
    own, by_chance = (
        sum(map(len, map(set.intersection, guessed, each))) for each in (wanted, wanted[1:] + wanted[:1])
    )
    return len(guessed) >= _LEAST_COMPARED and own <= 1.5 * by_chance and 2 * own < sum(map(len, guessed))


def needed_references(nbest: NBest, paths: Files | None, key: str) -> References:
    if (references := references_for(nbest, paths)) is None:
        raise InputError(
            f"the list holds no references, so {key}= is needed; give one line for each sentence"
        )
    return references


def reference_files(paths: Files) -> list[SentenceFile]:
    files = [SentenceFile.read(path) for path in paths_of(paths)]
    if not files:
        raise InputError("no references are given; name at least one file with a sentence a line")
    for file in files:
        if not file.filled:
            raise InputError(f"{file.path}: holds only blank lines; check the step that wrote it")
    return files


def _lines_for(file: SentenceFile, ids: Sequence[str]) -> list[str]:
    is_numbered, seems_named = all(sentence.isdecimal() for sentence in ids), file.seems_named()
    if file.is_named_by(ids) and (seems_named or not is_numbered):  # a sentence may start with a number
        return file.named(ids)
    if not is_numbered and (seems_named or set(file.first_words()) <= set(ids)):
        return file.named(ids)  # which says what is missing
    lines = file.numbered([int(sentence) for sentence in ids] if is_numbered else range(len(ids)))
    if seems_named:
        _log.warning(
            "%s: its lines seem to start with names, such as %s, but the list has others, such as %s; "
            "they count as words",
            file.path,
            file.first_words()[0],
            ids[0],
        )
    return lines

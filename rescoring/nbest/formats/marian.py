"""Marian's lines are Moses's, but with alignments and word scores before the features."""

import re

from rescoring.nbest.formats.base import NUMBER_PATTERN, ListSource
from rescoring.nbest.formats.moses.bars import BarredFormat, head_fields, sample_fields
from rescoring.nbest.formats.names import Renaming
from rescoring.nbest.lists import NumberedWindows

_WORD_SCORES = re.compile(rb"WordScores=[^=]*(?!\S)")
_SCORER_FEATURES = re.compile(rb"\s(?!WordScores=)[^\s=]+=.*")


class Marian(BarredFormat):
    keeps_added_length = True  # like the lists of the other neural decoders
    total_field = -1

    def recognises(self, source: ListSource) -> bool:
        """Lines without alignments or word scores are Moses's too, so they take an earlier list."""
        fields = sample_fields(source)
        features = b"".join(fields[2:3])
        has_early_extras = len(fields) > 4 and not re.fullmatch(NUMBER_PATTERN, fields[3])
        return bool(
            (has_early_extras and re.search(rb"\bF0=", fields[-2]))
            or re.search(rb"(^|\s)(WordScores=|F0=\S)", features)
            or (source.earlier_format == self.name and len(fields) == 4 and features.startswith(b"F0="))
        )

    def windows(self, source: ListSource) -> NumberedWindows:
        _check_names(source)
        source.stream.rewrite(_as_moses)
        return super().windows(source)


def _check_names(source: ListSource) -> None:
    """Every line has the same features, so the first shows any two that `_as_moses` would give one name."""
    renaming = Renaming(source.path)
    for word in b" ".join(head_fields(source)[0][2:]).decode(errors="replace").split():
        if "=" in word:
            renaming.name(word.partition("=")[0])


def _as_moses(line: bytes) -> bytes:
    fields = line.split(b"|||")
    if len(fields) < 4:
        return line
    sentence, text, *others, features, total = fields
    if b"WordScores=" in features and (found := _WORD_SCORES.search(features)):
        others.append(b" " + found[0])
        features = features[: found.start()] + features[found.end() :]
    # marian-scorer appends to the third field, whatever that holds.
    is_scored = others and others[0].count(b"=") > others[0].count(b"WordScores=")
    if is_scored and (found := _SCORER_FEATURES.search(others[0])):
        others[0], features = others[0][: found.start()], features.rstrip() + found[0]
    features = features.replace(b"=", b"= ").replace(b"=  ", b"= ").replace(b"_", b"-")
    return b" |||".join([field.rstrip() for field in (sentence, text, features, total, *others)])

"""Marian's lines are Moses's, but with alignments and word scores before the features."""

import re

from cslm.disk.stream import Stream
from rescoring.nbest.formats.names import Renaming

_WORD_SCORES = re.compile(rb"WordScores=[^=]*(?!\S)")
_SCORER_FEATURES = re.compile(rb"\s(?!WordScores=)[^\s=]+=.*")


def check_names(stream: Stream) -> None:
    """Every line has the same features, so the first shows any two that `as_moses` would give one name."""
    first, renaming = stream.head.lstrip().partition(b"\n")[0].decode(errors="replace"), Renaming(stream.path)
    for word in " ".join(first.split("|||")[2:]).split():
        if "=" in word:
            renaming.name(word.partition("=")[0])


def as_moses(line: bytes) -> bytes:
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

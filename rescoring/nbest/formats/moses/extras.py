"""What a line holds beside its words and scores, on the way to JSON Lines and back."""

from typing import Any

import numpy as np

from cslm.arrays.strings import Strings
from rescoring.nbest.formats.moses.fields import holds_bar, plain_words
from rescoring.nbest.formats.moses.numbers import byte_spans
from rescoring.nbest.lists import DECIMALS, NBest

TUPLES_LABEL = "tuples="  # starts the field after the total
TOOLKIT_LABEL = "toolkit="  # starts a last field, which names the format that the list first had

# A hypothesis's keys in JSON Lines: its text with factors and markers, and the fields after its total.
TEXT_KEY, FIELDS_KEY = "moses_text", "moses_fields"

_NEAR_TIE = 1e-2  # relative: rounding may make a tie of scores that are this close


def as_keys(nbest: NBest, rows: slice) -> list[dict[str, Any]]:
    """The annotations of each of these rows, as the keys of a hypothesis in JSON Lines."""
    assert nbest.annotations
    found = []
    columns = (nbest.texts, nbest.annotations.texts, nbest.annotations.tails)
    for text, annotated, tail in zip(*(column.take(rows) for column in columns), strict=True):
        keys: dict[str, Any] = {} if annotated == text else {TEXT_KEY: annotated}
        fields = [field.strip() for field in tail.split("|||")[1:]] if nbest.tuples is None else []
        if fields := [field for field in fields if not field.startswith(TOOLKIT_LABEL)]:
            keys[FIELDS_KEY] = fields
        found.append(keys)
    return found


def written_texts(nbest: NBest) -> Strings:
    """The hypotheses as they are written, with their factors and markers."""
    if nbest.annotations:
        return nbest.annotations.texts
    if not any(map(_has_text, others := _other_keys(nbest))):
        return nbest.texts
    pairs = zip(nbest.texts, others, strict=True)
    return Strings.of(keys[TEXT_KEY] if _has_text(keys) else text for text, keys in pairs)


def written_tails(nbest: NBest) -> list[Strings]:
    """What follows the total in each line, as columns to be put side by side."""

    def on_each_line(text: str) -> Strings:
        return Strings.of([text]).take(np.zeros(len(nbest), int))

    if nbest.annotations:
        tails = [nbest.annotations.tails]
    elif nbest.tuples is not None:
        return [on_each_line(f" ||| {TUPLES_LABEL} "), nbest.tuples]
    elif any(map(_has_fields, others := _other_keys(nbest))):
        fields = (keys[FIELDS_KEY] if _has_fields(keys) else () for keys in others)
        tails = [Strings.of(" ||| ".join(["", *own]) for own in fields)]
    else:
        tails = []
    is_named = nbest.annotations is not None and nbest.format == "moses"
    if nbest.remembered_toolkit and not is_named:
        tails.append(on_each_line(f" ||| {TOOLKIT_LABEL} {nbest.toolkit}"))
    return tails


def cannot_hold(nbest: NBest) -> str | None:
    """What would make the list rank or read otherwise once it is written afresh, in words."""
    if (text := _misread_text(nbest)) is not None:
        held = (
            "'|||' in a hypothesis" if "|||" in text else "bars that read as factors or as a segment's marker"
        )
        return f"{held}, as in {text[:40]!r}"
    best, rounded_best = nbest.best(nbest.totals), nbest.best(nbest.totals.round(DECIMALS))
    if not np.allclose(nbest.totals[best], nbest.totals[rounded_best], rtol=_NEAR_TIE, atol=0):
        return f"scores that differ only beyond {DECIMALS} decimals"
    return None


def left_out(nbest: NBest) -> str:
    """What the list has and Moses's format has no place for, in words. It is empty if there is nothing."""
    lost = ["references"] if nbest.references else []
    if nbest.other_keys:
        names = set().union(*nbest.other_keys.of_sentences, *nbest.other_keys.of_hypotheses)
        if names := names - {TEXT_KEY, FIELDS_KEY}:
            lost.append(f"other keys ({', '.join(map(repr, sorted(names)[:5]))}{', ...' * (len(names) > 5)})")
    return " and ".join(lost)


def _misread_text(nbest: NBest) -> str | None:
    """The first text whose bars would be read back as the end of the field, as factors or as a marker."""
    texts = written_texts(nbest)
    if nbest.annotations or not holds_bar(*byte_spans(texts)):
        return None
    for text, written, read in zip(nbest.texts, texts, plain_words(texts), strict=True):
        if "|||" in written or read.split() != text.split():
            return written
    return None


def _other_keys(nbest: NBest) -> list[dict[str, Any]]:
    return nbest.other_keys.of_hypotheses if nbest.other_keys else []


def _has_text(keys: dict[str, Any]) -> bool:
    return isinstance(text := keys.get(TEXT_KEY), str) and "\n" not in text


def _has_fields(keys: dict[str, Any]) -> bool:
    fields = keys.get(FIELDS_KEY)
    return isinstance(fields, list) and all(isinstance(field, str) and "\n" not in field for field in fields)

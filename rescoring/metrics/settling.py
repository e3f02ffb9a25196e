"""Decides, from hypotheses and their references, the conventions that no key has decided.

Each decision looks at the text as the earlier ones leave it. What one pair needs is done for all, so that a
system and its baseline, or dev and test, are scored alike.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from cslm.arrays.scanning import holding
from cslm.arrays.strings import Strings
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.scripts import UNSPACED, is_beyond_han
from cslm.text.spelling import ESCAPE, unescaped
from cslm.text.units import WORD_PIECE
from cslm.text.vocabulary import composed
from rescoring.metrics.alternations import ALTERNATION, OPTIONAL_WORD, without_markup
from rescoring.metrics.conventions import WHISPER, WHISPER_BASIC, WHISPER_ENGLISH, WHISPER_MARKS, Conventions
from rescoring.metrics.normalizing import fitting_normalizer, normalizer_named
from rescoring.metrics.references import References
from rescoring.metrics.spelling import (
    NOISE_TAG,
    whole_at_end_marks,
    whole_from_bytes,
    whole_words,
    without_noise,
)
from rescoring.metrics.styles import FINAL_PUNCTUATION, PUNCTUATION, Style
from rescoring.metrics.words import CountedUnit, Splitter, distinct_words

_SUBWORD = re.compile(rf"[^\s@]@@(?!\S)|(?<!\S)\u2581|{WORD_PIECE.pattern}")
_LEAST_WITH_SUBWORDS = 0.02  # of the sentences
_KNOWN_NOISE = re.compile(
    r"nois|laugh|cough|breath|music|applau|inaudib|unintellig|smack|sneez|hesitat|blank|\+\+|<\||</?s>"
    r"|\b(?:sil|silence|sp|spn|nsn|eps|sigh|pause|click|throat|uh|um|sos|bos|eos|pad)\b",
    re.IGNORECASE,
)
_COMMA = re.compile("[,\u060c\u3001\uff0c]")
_SENTENCE_MARK = re.compile(r"[?!]|(?:(?<!\S)|\w{5})\.(?!\S)")  # which no abbreviation explains
_SEGMENTATION_RATIO = 1.25  # mean word lengths further apart than this come from different segmenters


def settle(keys: Conventions, *pairs: tuple[Strings, References]) -> Conventions:
    """Decide the conventions that the user has left open, and announce each guess that changes anything.

    Args:
        keys: The conventions as the user gave them.
        pairs: The hypotheses of each file or list that will be scored, with their references.

    Returns:
        The conventions, with no None left.
    """
    sides = _Sides(pairs)
    decided: dict[str, Any] = {}

    def decide(key: str, reasons: Iterator[str]) -> bool:
        """The reasons are looked for only if the key is not given, and the first one is enough."""
        decided[key] = bool(getattr(keys, key))
        if getattr(keys, key) is None and (reason := next(reasons, None)):
            announce(f"{reason}; {key}=false turns this off")
            decided[key] = True
        return decided[key]

    sides.respell(composed)
    if decide("join_subwords", _subwords(sides)):
        sides.respell(whole_from_bytes, lambda style: style.is_in_byte_pieces)
        sides.respell(whole_at_end_marks)
        sides.respell(whole_words)
    decide("unescape", _escapes(sides, keys.normalizes))
    sides.respell(unescaped)  # in any case, or the semicolon of &quot; would look like attached punctuation
    if decide("alternations", _alternations(sides, keys.normalizes)):
        sides.respell(without_markup)
    decided["normalize"] = _normalizer(sides) if keys.normalize == WHISPER else keys.normalize
    normalized = normalizer_named(decided["normalize"])
    if decide("ignore_noise", _noise(sides, normalized)):
        sides.respell(without_noise)
    sides.respell(normalized)
    decide("ignore_punctuation", _punctuation(sides))
    decide("ignore_case", _case(sides))
    decide("ignore_spaces", _spaces(sides))
    settled = replace(keys, **decided, characters=bool(keys.characters))
    if settled.characters and not any(UNSPACED.search(style.text) for _, style, _ in sides):
        announce(
            "characters=true splits only scripts without spaces, such as Chinese; CER counts any letters"
        )
    if keys.ignore_punctuation is None and settled.ignore_punctuation:
        settled = replace(settled, keeps_word_punctuation=not _has_lost_apostrophes(sides))
    if keys.tokenize is None:
        settled = _with_tokenizer(settled, sides)
    if keys.ignore_noise is None and settled.ignore_noise and not any(s.is_unpunctuated for _, s, _ in sides):
        # In prose, a published BLEU counts a "[Music]" like any other words.
        settled = replace(settled, ignore_noise=False, of_error_rates=settled.of_error_rates or settled)
    if settled.normalizes:
        _check_words_are_left(settled, [references for _, references in pairs])
    return settled


class _Sides:
    def __init__(self, pairs: tuple[tuple[Strings, References], ...]) -> None:
        self.texts = [(hypotheses, references.texts) for hypotheses, references in pairs]
        self.styles = [(Style.of(hypotheses), Style.of(references)) for hypotheses, references in self.texts]

    def __iter__(self) -> Iterator[tuple[str, Style, Style]]:
        """Each side's name and style, and the style of the side that it is compared with."""
        for hypotheses, references in self.styles:
            yield "references", references, hypotheses
            yield "hypotheses", hypotheses, references

    def respell(self, change: Callable[[str], str], only_if: Callable[[Style], bool] = bool) -> None:
        """Apply `change` to each sampled sentence, of every side or of those that pass `only_if`."""

        def changed(style: Style) -> Style:
            return Style(list(filter(str.strip, map(change, style.sentences)))) if only_if(style) else style

        self.styles = [(changed(hypotheses), changed(references)) for hypotheses, references in self.styles]


def _subwords(sides: _Sides) -> Iterator[str]:
    for name, style, _ in sides:
        has_end_marks = any(whole_at_end_marks(text) != text for text in style.sentences)
        if style.share(_SUBWORD) >= _LEAST_WITH_SUBWORDS or has_end_marks or style.is_in_byte_pieces:
            yield f"the {name} are in subword pieces, so the metrics join them into words"


def _escapes(sides: _Sides, normalizes: bool) -> Iterator[str]:
    for name, style, other in sides:
        ours, theirs = (Counter(match[0] for match in ESCAPE.finditer(each.text)) for each in (style, other))
        our_rest, their_rest = (ESCAPE.sub("", each.text) for each in (style, other))
        is_one_sided = not theirs and other.lacks(ESCAPE, style)
        for escape, count in ours.most_common():
            is_habit = count > our_rest.count(unescaped(escape))
            if is_habit and normalizes:  # which would make the word "apos" of one
                yield f"the {name} have Moses's escapes, such as {escape}, so the metrics undo them"
            if is_habit and (is_one_sided or their_rest.count(unescaped(escape)) > theirs[escape]):
                yield f"only the {name} have Moses's escapes, such as {escape}, so the metrics undo them"


def _alternations(sides: _Sides, normalizes: bool) -> Iterator[str]:
    for (_, references), (hypotheses, style) in zip(sides.texts, sides.styles, strict=True):
        # In prose, and where the hypotheses have them too, brackets are only brackets.
        # A normaliser drops round ones with their words.
        text = "\n".join(references.take(holding(references, b"{(")))
        found = None if ALTERNATION.search(hypotheses.text) else ALTERNATION.search(text)
        if not (found or normalizes or OPTIONAL_WORD.search(hypotheses.text)) and style.is_unpunctuated:
            found = OPTIONAL_WORD.search(text)
        if found:
            yield f"the references have sclite's markup, such as {found[0]}, so any of its choices is right"


def _normalizer(sides: _Sides) -> str:
    name = fitting_normalizer([text for _, references in sides.styles for text in references.sentences])
    if name == WHISPER_BASIC:
        announce(
            "the references are not in English, so they get Whisper's basic normaliser; "
            f"normalize={WHISPER_ENGLISH} applies the English one"
        )
    elif name == WHISPER_MARKS:
        announce(
            "the references spell words with combining marks, so Whisper's basic normaliser keeps those; "
            f"normalize={WHISPER_BASIC} makes them spaces, as in Whisper's paper"
        )
    return name


def _check_words_are_left(settled: Conventions, parts: list[References]) -> None:
    splitter, emptied = Splitter(settled, CountedUnit.ASCII_SPACED_WORD), list[str]()
    for texts in dict.fromkeys(references.texts for references in parts):
        lengths = splitter.split(texts, texts.starts[:1], {}).lengths
        if not lengths.any():
            raise InputError(
                f"normalize={settled.normalize} leaves no word of the references, as it drops brackets with "
                "their contents, and hesitations; check the references, or leave normalize= out"
            )
        emptied += filter(str.strip, texts.take(lengths == 0))
    if emptied:
        announce(
            f"normalising leaves no word of {len(emptied)} of the references, such as {emptied[0][:40]!r}, "
            "so any word that a hypothesis has there counts as inserted"
        )


def _noise(sides: _Sides, normalized: Callable[[str], str]) -> Iterator[str]:
    for texts, styles in zip(sides.texts, sides.styles, strict=True):
        # A rare tag may be missing from the sample, and a tag of several words from the vocabulary.
        hypothesis_tags, reference_tags = (
            set(NOISE_TAG.findall("\n".join([style.text, *distinct_words(each)])))
            for each, style in zip(texts, styles, strict=True)
        )
        tags = set(filter(_KNOWN_NOISE.search, hypothesis_tags | reference_tags))
        # Others may be markup or placeholders, such as <num>; but those would be on both sides.
        if not tags and any(style.is_unpunctuated for style in styles):
            tags = set() if hypothesis_tags and reference_tags else hypothesis_tags | reference_tags
        if tags := set(filter(normalized, tags)):  # a normaliser drops most by itself
            yield f"there are noise tags, such as {min(tags)}, so the error rates leave them out"


def _punctuation(sides: _Sides) -> Iterator[str]:
    for name, style, other in sides:
        # Bare transcripts may still have many full stops, in words such as "u. s." and "mr.".
        is_punctuated = style.count(_COMMA) or 2 * style.share(_SENTENCE_MARK) > 1
        has_only_abbreviations = not is_punctuated and style.lacks(FINAL_PUNCTUATION, other)
        if style.lacks(PUNCTUATION, other) or has_only_abbreviations:
            yield f"the {name} have no punctuation, so the metrics ignore it on both sides"


def _has_lost_apostrophes(sides: _Sides) -> bool:
    """Whether one side writes "dont" for the other's "don't". One "its" for "it's" may be a true error."""
    for _, style, other in sides:
        if not re.search("['\u2019]", style.text):
            words = set(re.findall(r"\w+", style.text.lower()))
            contractions = set(re.findall(r"(\w+)['\u2019](\w+)", other.text.lower()))
            lost = [ending for stem, ending in contractions if stem + ending in words]
            if len(lost) > 2 or "t" in lost:
                return True
    return False


def _case(sides: _Sides) -> Iterator[str]:
    for name, style, other in sides:
        if style.lacks_a_case(other):
            yield f"the {name} are all in one case, so the metrics ignore case"


def _spaces(sides: _Sides) -> Iterator[str]:
    if any(references.has_unspaced_script for _, references in sides.styles):
        yield "the references are in a script without spaces, so CER leaves spaces out"


def _with_tokenizer(settled: Conventions, sides: _Sides) -> Conventions:
    def chosen(name: str, reason: str, detokenize: bool = False) -> Conventions:
        announce(f"{reason}; tokenize=none takes the words as they are")
        return replace(settled, tokenize=name, detokenize=detokenize)

    as_they_are = replace(settled, tokenize="none")
    if unspaced := [styles for styles in sides.styles if styles[1].has_unspaced_script]:
        if all(_are_segmented_alike(*styles) for styles in unspaced):
            return as_they_are
        name = "char" if is_beyond_han(unspaced[0][1].sentences) else "zh"
        users = "BLEU and NIST" if settled.characters else "the metrics"
        split = chosen(name, f"spaces do not show the words of both sides, so {users} use tokenize={name}")
        return replace(split, of_error_rates=as_they_are) if settled.characters else split
    is_punctuated = not settled.ignore_punctuation
    for name, style, other in sides:
        if style.splits_words(other) or (is_punctuated and style.is_tokenized and other.is_raw):
            reason = f"only the {name} are tokenised, so the metrics detokenise them"
            if is_punctuated:
                return chosen("13a", f"{reason}, and use tokenize=13a on both sides", detokenize=True)
            return chosen("none", reason, detokenize=True)
    if is_punctuated and any(style.is_raw for _, style, _ in sides):
        raw = chosen("13a", "punctuation is attached to words, so BLEU and NIST use tokenize=13a")
        return replace(raw, of_error_rates=as_they_are)  # as jiwer and sclite count them
    return as_they_are


def _are_segmented_alike(hypotheses: Style, references: Style) -> bool:
    shorter, longer = sorted(style.mean_word_length for style in (hypotheses, references))
    return hypotheses.is_segmented and references.is_segmented and longer <= _SEGMENTATION_RATIO * shorter

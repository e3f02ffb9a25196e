"""Ways to undo what a toolkit did to a text, so that hypotheses and references are spelled alike."""

import re
from contextlib import suppress

from cslm.text.spelling import is_mark, unescaped
from cslm.text.units import joined_subwords

# Whisper's <|en|>, <sil>, [door slams], {breath}, Sphinx's ++UM++ and Kaldi's !SIL; but <unk> is a word.
NOISE_TAG = re.compile(
    r"<\|[\w.]+\|>|</?s>|<(?:pad|eos|sos|bos|sos/eos)>|(?<![a-z0-9<])(?!.unk\b)"
    r"(?:</?[a-z][\w/.-]*>|\[ ?[a-z_][\w -]{0,40}\]|\{[a-z][\w-]*\}|\+\+[a-z_]+\+\+|!sil\b)(?![a-z0-9])",
    re.ASCII | re.IGNORECASE,
)

ENDS_WORD = "</w>"  # the first BPE's mark, and GPT-1's
BYTE_SPACE = "\u0120"  # GPT-2's space, which is also a Maltese capital

# GPT-2 writes each byte that Latin-1 cannot show as a letter from U+0100 on.
_UNSHOWN_BYTES = [*range(33), *range(127, 161), 173]
_BYTES = {256 + place: byte for place, byte in enumerate(_UNSHOWN_BYTES) if byte != 127}

_ELIDED = r"[cdjlmnstv]|\w*qu|\w{0,3}ll|\w*un|quest|quant|tutt|mezz|senz|anch|d[eo]v|co[ms]|aujourd"
# Where tokenisers cut a word: "it 's", "do n't", "l' eau", Moses's "well @-@ known", and a curly apostrophe.
SPLIT_WORD = re.compile(
    r"(?<=\w) (?=(?:['\u2019](?:s|t|m|d|ll|re|ve|clock|am)|n['\u2019]t)\b)"
    r"|(?<=\b[dlo]) (?='\w)"
    rf"|\b((?:{_ELIDED})['\u2019]) (?=[aeiouyhàâéèêîôœ])"
    r"|(?<=\w) @(-)@ (?=\w)"
    r"|(?<=\w) (\u2019) (?=\w)",
    re.IGNORECASE,
)
_QUOTATION = re.compile(r"""(?<!\w)(["']) ((?:(?! \1).)+) \1(?!\w)""")
_SPACE_AT_MARK = re.compile(r" (?=[,.;:?!%')\]”»…،؛؟।](?!\w))|(?<=[(\[$£¿¡“„«]) ")

_BETWEEN_WORDS = re.compile(
    r"--+|\.\.+|[—…\u3001-\u3003\u3008-\u3011\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1f]"
)


def whole_words(text: str) -> str:
    """The text with the pieces of BPE, SentencePiece or WordPiece joined into words."""
    return joined_subwords(" ".join(filter(None, text.split(" "))))


def whole_at_end_marks(text: str) -> str:
    """The text with pieces such as `do or</w>` joined into words. In XML, the same tag closes a <w>."""
    if ENDS_WORD not in text or "<w" in text:
        return text
    return text.replace(" ", "").replace(ENDS_WORD, " ").strip(" ")


def decoded_byte_pieces(text: str) -> str | None:
    """The text that GPT-2's pieces spell, or None if they are no such pieces."""
    with suppress(UnicodeError):
        return text.replace(" ", "").translate(_BYTES).encode("latin-1").decode().strip()
    return None


def whole_from_bytes(text: str) -> str:
    """The text that GPT-2's pieces spell, or the text itself if it is not in such pieces."""
    return decoded_byte_pieces(text) or text


def case_folded(text: str) -> str:
    """The text in one case, in which STRASSE equals its German lower case, and KAPI its Turkish one."""
    return text.casefold().replace("\u0131", "i").replace("i\u0307", "i")


def without_noise(text: str) -> str:
    """The text with a space in the place of each noise tag."""
    return NOISE_TAG.sub(" ", text)


def detokenized(text: str) -> str:
    """The text without a tokeniser's spaces. It needs no language, as any mistake is made on both sides.

    It knows the apostrophes of English, French and Italian.
    """
    text = SPLIT_WORD.sub(r"\1\2\3", text)
    return _SPACE_AT_MARK.sub("", _QUOTATION.sub(r"\1\2\1", text))


def spoken_words(written: str) -> list[str]:
    """A word without the punctuation around it. A dash, or a Chinese comma, may make it several."""
    written = unescaped(written)
    marks = "".join(filter(is_mark, written))
    words = (word.strip(marks).replace("\u2019", "'") for word in _BETWEEN_WORDS.split(written))
    return [word for word in words if word]

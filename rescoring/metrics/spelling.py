"""Ways to undo what a toolkit did to a text, so that hypotheses and references are spelled alike."""

import re

from cslm.spelling import is_mark, unescaped
from cslm.units import joined_subwords

# Whisper's <|en|>, <sil>, [door slams], {breath}, Sphinx's ++UM++ and Kaldi's !SIL; but <unk> is a word.
NOISE_TAG = re.compile(
    r"<\|[\w.]+\|>|(?<![a-z0-9<])(?!.unk\b)"
    r"(?:</?[a-z][\w/.-]*>|\[ ?[a-z_][\w -]{0,40}\]|\{[a-z][\w-]*\}|\+\+[a-z_]+\+\+|!sil\b)(?![a-z0-9])",
    re.ASCII | re.IGNORECASE,
)
WORD_PIECE = re.compile(r"(?<=\S) ##(?=\w)")  # BERT's mark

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
    """Without the marks of BPE, SentencePiece or WordPiece."""
    text = joined_subwords(" ".join(filter(None, text.split(" "))))
    return WORD_PIECE.sub("", text) if "##" in text else text


def without_noise(text: str) -> str:
    return NOISE_TAG.sub(" ", text)


def detokenized(text: str) -> str:
    """Both sides go through this, so it needs no language: what it gets wrong, it gets wrong in both."""
    text = SPLIT_WORD.sub(r"\1\2\3", text)
    return _SPACE_AT_MARK.sub("", _QUOTATION.sub(r"\1\2\1", text))


def spoken_words(written: str) -> list[str]:
    """A word without the punctuation around it. A dash, or a Chinese comma, may make it several."""
    written = unescaped(written)
    marks = "".join(filter(is_mark, written))
    words = (word.strip(marks).replace("\u2019", "'") for word in _BETWEEN_WORDS.split(written))
    return [word for word in words if word]

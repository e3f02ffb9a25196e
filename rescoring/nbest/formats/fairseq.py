"""fairseq-generate's output, with its log lines. Scores are in base 2, as since version 0.10."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

from rescoring.nbest.sentences import SCORE, Sentence, finite
from rescoring.nbest.stream import LONGEST_LIST, Stream, too_long

_LABEL = re.compile(rb"([SHDPT])-(\d+)(?:\t|$)")
_NATS = math.log(2)

Lines = dict[bytes, list[bytes]]  # one sentence's, by kind


def read(stream: Stream, as_tokens: bool) -> Iterator[Sentence]:
    """The text is that of the detokenised D lines, unless there are none or `as_tokens` asks for H."""
    pending: dict[bytes, tuple[int, Lines]] = {}
    previous, is_sorted = (b"", b""), False
    for number, line in stream.lines():
        if not (label := _LABEL.match(line)):
            continue
        kind, sentence = label.groups()
        # Once the lines are sorted, nothing tells which hypothesis a P line is of.
        is_sorted |= kind == b"P" and previous not in ((b"H", sentence), (b"D", sentence))
        previous = kind, sentence
        if sentence not in pending:
            if kind == b"S" and len(pending) == 1:  # in a sorted file, more of each sentence is to come
                yield _sentence(stream, *pending.popitem(), as_tokens)
            pending[sentence] = number, defaultdict(list)
        lines = pending[sentence][1][kind]
        lines.append(line[label.end() :])
        if len(lines) > LONGEST_LIST:
            raise stream.error(number, too_long(sentence.decode()))
    for _, found in pending.values() if is_sorted else ():
        found.pop(b"P", None)
    yield from (_sentence(stream, *item, as_tokens) for item in pending.items())


def _sentence(stream: Stream, name: bytes, found: tuple[int, Lines], as_tokens: bool) -> Sentence:
    (number, lines), sentence = found, name.decode()
    for kind in b"D", b"P":
        if len(lines[kind]) not in (0, len(lines[b"H"])):
            raise stream.error(
                number,
                f"sentence {sentence} has {len(lines[b'H'])} H lines but {len(lines[kind])} {kind.decode()} "
                "lines; the file is truncated or filtered",
            )
    shown = [line.partition(b"\t") for line in (lines[b"H"] if as_tokens else lines[b"D"] or lines[b"H"])]
    try:
        features = {SCORE: finite([_NATS * float(score) for score, _, _ in shown])}
        if lines[b"P"]:  # H is an average over subwords
            features["Sum0"] = finite([_NATS * sum(map(float, line.split())) for line in lines[b"P"]])
    except ValueError:
        raise stream.error(
            number, f"a score of sentence {sentence} is not a number; copy the file again"
        ) from None
    texts, references = [text.strip() for _, _, text in shown], [line.decode() for line in lines[b"T"]]
    return Sentence(f"{stream.path}:{number}", sentence, texts, features[SCORE], features, references)

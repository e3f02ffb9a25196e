"""Measures `tune`, `evaluate`, `score` and `perplexity` on many short lists and lines, as whole processes.

    .venv/bin/python -m scripts.benchmarks.short_lists DATA [--beside CHECKOUT] [--only tune evaluate]

DATA holds librispeech-espnet-10best.tar.xz, tanaka-ja-en and moses-tanaka. The inputs are made from them:

    mert        dev.1000best, from moses.ini, with 20 restarts and stabilize=false
    tune        40,000 lists, each five of the ten hypotheses of a dev_clean utterance, with a 4-gram's scores
    tune-moses  as many, cut from dev.1000best, with its 14 features
    evaluate    200,000 of Moses's hypotheses, of 8 words; and as many of ESPnet's, of 20 words and with ids
    text        train.en 4 and 40 times over, under its own 4-gram, to show how the memory grows

--beside names a checkout of release 0.1, which is then timed on the same inputs.
"""

import random
import tempfile
from collections.abc import Iterable, Iterator
from itertools import cycle, groupby, islice, pairwise
from pathlib import Path

import cslm
import rescoring
from cslm.text.files import read_sentences
from rescoring.metrics.references import read_references
from rescoring.nbest.lists import NBest
from rescoring.nbest.reading import read_nbest
from scripts.benchmarks.measuring import (
    CSLM,
    argument_parser,
    find,
    librispeech,
    measured,
    release_in,
    show,
    tanaka,
    unpacked,
)

_LISTS, _DEPTH, _LINES = 40_000, 5, 200_000

Commands = Iterator[tuple[str, list[str]]]  # each with its title


def main() -> None:
    works = {"mert": _mert, "tune": _tune, "tune-moses": _tune_moses, "evaluate": _evaluate, "text": _text}
    parser = argument_parser(__doc__, "data")
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--only", nargs="+", choices=works, default=works)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            for title, command in works[name](options.data, Path(scratch)):
                measured([*CSLM, *command])  # compiles the kernels
                show(title, measured([*CSLM, *command]))
                if options.beside:
                    show("  release 0.1", measured([*release_in(options.beside), *command]))


def _mert(data: Path, folder: Path) -> Commands:
    nbest, init = unpacked(data, "moses-tanaka/dev.1000best", folder), find(data, "moses-tanaka/moses.ini")
    keys = [f"nbest={nbest}", f"refs={tanaka(data, 'dev.en')}", f"init={init}", f"out={folder}/mert.json"]
    yield "MERT, 20 restarts", ["tune", *keys, "restarts=20", "stabilize=false"]


def _tune(data: Path, folder: Path) -> Commands:
    corpus, rng = librispeech(data, folder), random.Random(0)
    nbest, references = _dev_clean(corpus)
    texts, lines, refs = list(nbest.texts), [], []
    utterances = cycle(zip(pairwise(nbest.offsets), references, strict=True))
    for number, ((start, end), reference) in enumerate(islice(utterances, _LISTS)):
        for row in sorted(rng.sample(range(start, end), min(_DEPTH, end - start))):
            score = nbest.totals[row]
            lines.append(f"{number} ||| {texts[row]} ||| Acoustic0= {score:.4f} ||| {score:.4f}")
        refs.append(reference)
    plain, rescored, model = _written(folder / "plain.5best", lines), folder / "5best", folder / "speech.arpa"
    cslm.estimate(text=corpus / "test_clean/ref.text", out=model)
    rescoring.rescore(nbest=plain, model=model, out=rescored)
    keys = [f"nbest={rescored}", f"refs={_written(folder / '5best.refs', refs)}", f"out={folder}/wer.json"]
    yield "tune for WER, speech", ["tune", *keys, "metric=wer"]


def _tune_moses(data: Path, folder: Path) -> Commands:
    references, lines, refs = list(read_sentences(tanaka(data, "dev.en")).texts), [], []
    with unpacked(data, "moses-tanaka/dev.1000best", folder).open() as file:
        for sentence, own in groupby(file, lambda line: line.partition(" ")[0]):
            for row, line in enumerate(islice(own, _LISTS * _DEPTH // len(references))):
                if row % _DEPTH == 0:
                    refs.append(references[int(sentence)])
                lines.append(f"{len(refs) - 1}{line.removeprefix(sentence).rstrip()}")
    nbest, refs_file = _written(folder / "moses.5best", lines), _written(folder / "moses.refs", refs)
    keys = [f"nbest={nbest}", f"refs={refs_file}", f"out={folder}/wer.json"]
    yield "tune for WER, translation", ["tune", *keys, "metric=wer"]


def _evaluate(data: Path, folder: Path) -> Commands:
    nbest = read_nbest(find(data, "moses-tanaka/dev.1000best"))
    references = list(read_sentences(tanaka(data, "dev.en")).texts)
    hypotheses, refs = zip(*_by_rank(nbest, references), strict=True)
    keys = [f"hyp={_written(folder / 'mt.hyp', hypotheses)}", f"refs={_written(folder / 'mt.refs', refs)}"]
    yield "evaluate, translation", ["evaluate", *keys]

    sides = zip(*_by_rank(*_dev_clean(librispeech(data, folder))), strict=True)
    hyp, ref = (
        _written(folder / name, (f"utt{number:06} {text}" for number, text in enumerate(texts)))
        for name, texts in zip(("speech.hyp", "speech.refs"), sides, strict=True)
    )
    yield "evaluate, speech", ["evaluate", f"hyp={hyp}", f"refs={ref}"]


def _text(data: Path, folder: Path) -> Commands:
    train, model = tanaka(data, "train.en"), folder / "tanaka.arpa"
    cslm.estimate(text=train, out=model)
    lines = list(read_sentences(train).texts)
    for count in (_LINES, 10 * _LINES):
        keys = [f"text={_written(folder / f'{count}.txt', islice(cycle(lines), count))}", f"model={model}"]
        yield f"perplexity, {count:,} lines", ["perplexity", *keys]
        yield f"score, {count:,} lines", ["score", *keys]


def _dev_clean(corpus: Path) -> tuple[NBest, list[str]]:
    nbest = read_nbest(corpus / "dev_clean")
    return nbest, list(read_references(corpus / "dev_clean/ref.text", nbest.ids).texts)


def _by_rank(nbest: NBest, references: list[str]) -> Iterator[tuple[str, str]]:
    """Every list's first hypothesis with its reference, then its second, and so on, round and round."""
    texts, lists = list(nbest.texts), list(pairwise(nbest.offsets.tolist()))
    for line in range(_LINES):
        rank, sentence = divmod(line, len(lists))
        start, end = lists[sentence]
        yield texts[start + rank % (end - start)], references[sentence]


def _written(path: Path, lines: Iterable[str]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


if __name__ == "__main__":
    main()

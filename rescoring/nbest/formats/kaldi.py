"""The text and costs that Kaldi's nbest-to-linear writes. Costs are negated, and become features."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cslm.disk.files import file_in, in_natural_order
from cslm.errors import InputError
from rescoring.nbest.formats.keyed import read_numbers, read_table
from rescoring.nbest.options import KALDI_ACOUSTIC_SCALE
from rescoring.nbest.sentences import Sentence

ACOUSTIC, GRAPH = "Acoustic0", "Graph0"
_COST_FILES = {
    ACOUSTIC: ("ac_cost", "acwt"),
    GRAPH: ("lm_cost", "lmwt.withlm"),
    "GraphWithoutLM0": ("lmwt.nolm",),
}


def text_files(folder: Path) -> list[Path]:
    """Those with costs beside them: in the folder, or else in a numbered one for each job."""
    for folders in ([folder], in_natural_order(folder.glob("*[0-9]/"))):
        texts = filter(None, (file_in(each, "text", "words_text", "words") for each in folders))
        if found := list(filter(has_costs, texts)):
            return found
    return []


def has_costs(text: Path) -> bool:
    return bool(_cost_files(text))


def read(path: Path) -> Iterator[Sentence]:
    """The totals have the usual acoustic scale, until the right one is settled."""
    for text in text_files(path) if path.is_dir() else [path]:
        yield from _read_job(text)


def _cost_files(text: Path) -> dict[str, Path]:
    return {name: path for name, files in _COST_FILES.items() if (path := file_in(text.parent, *files))}


def _read_job(path: Path) -> Iterator[Sentence]:
    texts, files = _spelled(read_table(path), path), _cost_files(path)
    for name in (ACOUSTIC, GRAPH) if files else ():
        if name not in files:
            raise InputError(
                f"{path.parent}: lacks {' or '.join(_COST_FILES[name])}; put both costs beside the text"
            )
    costs = {name: read_numbers(file, texts) for name, file in files.items()}
    ranked: dict[bytes, list[tuple[int, bytes]]] = defaultdict(list)
    for key in texts:
        utterance, _, rank = key.rpartition(b"-")
        if not (rank.isdigit() and len(rank) < 10):
            raise InputError(f"{path}: the key {key.decode()[:40]} has no rank; write it as UTTERANCE-1")
        ranked[utterance].append((int(rank), key))
    place = str(path)
    for utterance, pairs in ranked.items():
        keys = [key for _, key in sorted(pairs)]
        features = {name: [-table[key] for key in keys] for name, table in costs.items()}
        both = zip(features.get(ACOUSTIC, ()), features.get(GRAPH, ()), strict=True)
        totals = [graph + KALDI_ACOUSTIC_SCALE * acoustic for acoustic, graph in both] or None
        yield Sentence(place, utterance.decode(), [texts[key] for key in keys], totals, features)


def _spelled(texts: dict[bytes, bytes], path: Path) -> dict[bytes, bytes]:
    """Words are numbers until they have gone through words.txt."""
    if not any(texts.values()) or not all(
        text.replace(b" ", b"").isdigit() for text in texts.values() if text
    ):
        return texts
    if not (symbols := file_in(path.parent, "words.txt") or file_in(path.parent.parent, "words.txt")):
        raise InputError(f"{path}: its words are numbers; put words.txt beside it, or apply utils/int2sym.pl")
    words = {number: word for word, number in read_table(symbols).items()}
    try:
        return {key: b" ".join(map(words.__getitem__, text.split())) for key, text in texts.items()}
    except KeyError as error:
        raise InputError(f"{symbols}: has no word {error.args[0].decode()}; give the decoder's own") from None

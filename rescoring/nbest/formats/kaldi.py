"""The text and costs that Kaldi's nbest-to-linear writes. Costs are negated, and become features."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from cslm.disk.files import file_in, in_natural_order
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.nbest.formats.base import ListSource, SentenceFormat
from rescoring.nbest.formats.keyed import read_keyed_lines, read_keyed_numbers
from rescoring.nbest.formats.nemo import starts_like_beams
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import KALDI_ACOUSTIC_SCALE, ReadingSettings
from rescoring.nbest.order import FEWEST_STEPS, ScoreSteps
from rescoring.nbest.sentences import SentenceList

ACOUSTIC, GRAPH = "Acoustic0", "Graph0"
_COST_FILES = {
    ACOUSTIC: ("ac_cost", "acwt"),
    GRAPH: ("lm_cost", "lmwt.withlm"),
    "GraphWithoutLM0": ("lmwt.nolm",),
}
_ACOUSTIC_SCALES = (  # the usual ones first, as they win ties
    *(KALDI_ACOUSTIC_SCALE, 1.0, 0.1),
    *(1 / weight for weight in range(2, 31)),
    *(float(f"{scale:.3g}") for scale in np.geomspace(0.01, 10, 300)),
)


class Kaldi(SentenceFormat):
    is_speech = True
    total_parts = frozenset((ACOUSTIC, GRAPH))
    own_keys = ("acoustic_scale",)

    def recognises(self, source: ListSource) -> bool:
        """The text has no mark of its own, so it takes costs beside it, or an earlier list."""
        if source.is_folder:
            return bool(_text_files(Path(source.path)))
        is_likely = source.earlier_format == self.name or bool(_cost_files(Path(source.path)))
        return is_likely and not starts_like_beams(source)

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        """The totals have the usual acoustic scale, until `totals` applies the settled one."""
        path = Path(source.path)
        if not (source.is_folder or source.stream.is_file):
            raise source.error("Kaldi's lists are several files, so they cannot be a pipe; name their folder")
        for text in _text_files(path) if source.is_folder else [path]:
            yield from _read_job(text)

    def settled(self, sample: NBest, source: ListSource) -> ReadingSettings:
        """Kaldi ranks by scaled costs, but writes them unscaled, and does not say what the scale was."""
        reading, path = source.reading, source.path
        if ACOUSTIC not in sample.names:
            return reading
        if reading.acoustic_scale or reading.rank_by in ("score", "order"):
            return replace(reading, acoustic_scale=reading.acoustic_scale or KALDI_ACOUSTIC_SCALE)
        scale, steps = _best_scale(sample, -1 if reading.rank_by else 1)
        if steps.contradict_throughout and not reading.rank_by:
            scale, steps = _best_scale(sample, -1)  # the files may hold log-likelihoods
            if steps.contradicted or steps.down < FEWEST_STEPS:
                raise source.error(
                    "no acoustic scale makes the costs agree with the ranks in the keys; give the "
                    "decoder's as acoustic_scale=, or rank_by=order to make the ranks the first pass"
                )
            announce(
                f"{path}: the costs fall with the rank, so the highest is taken as the best (rank_by=cost); "
                "rank_by=score takes the lowest"
            )
            reading = replace(reading, rank_by="cost")
        if scale != KALDI_ACOUSTIC_SCALE:
            announce(
                f"{path}: the usual acoustic scale of 1/12 contradicts the ranks in the keys, so "
                f"acoustic_scale={scale:.4g} is taken, which fits them; give the decoder's if it had another"
            )
        return replace(reading, acoustic_scale=scale)

    def totals(self, nbest: NBest, reading: ReadingSettings) -> np.ndarray:
        scale = reading.acoustic_scale
        return _totals(nbest, scale) if scale and ACOUSTIC in nbest.names else nbest.totals


def _text_files(folder: Path) -> list[Path]:
    """The texts that have costs beside them: in the folder, or else in a numbered one for each job."""
    for folders in ([folder], in_natural_order(folder.glob("*[0-9]/"))):
        texts = filter(None, (file_in(each, "text", "words_text", "words") for each in folders))
        if found := list(filter(_cost_files, texts)):
            return found
    return []


def _cost_files(text: Path) -> dict[str, Path]:
    return {name: path for name, files in _COST_FILES.items() if (path := file_in(text.parent, *files))}


def _read_job(path: Path) -> Iterator[SentenceList]:
    texts, files = _spelled(read_keyed_lines(path), path), _cost_files(path)
    for name in (ACOUSTIC, GRAPH) if files else ():
        if name not in files:
            raise InputError(
                f"{path.parent}: lacks {' or '.join(_COST_FILES[name])}; put both costs beside the text"
            )
    costs = {name: read_keyed_numbers(file, texts) for name, file in files.items()}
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
        yield SentenceList(place, utterance.decode(), [texts[key] for key in keys], totals, features)


def _spelled(texts: dict[bytes, bytes], path: Path) -> dict[bytes, bytes]:
    """The texts in words. Kaldi's words are numbers until they have gone through words.txt."""
    are_numbers = (text.replace(b" ", b"").isdigit() for text in texts.values() if text)
    if not (any(texts.values()) and all(are_numbers)):
        return texts
    if not (symbols := file_in(path.parent, "words.txt") or file_in(path.parent.parent, "words.txt")):
        raise InputError(f"{path}: its words are numbers; put words.txt beside it, or apply utils/int2sym.pl")
    words = {number: word for word, number in read_keyed_lines(symbols).items()}
    try:
        return {key: b" ".join(map(words.__getitem__, text.split())) for key, text in texts.items()}
    except KeyError as error:
        raise InputError(f"{symbols}: has no word {error.args[0].decode()}; give the decoder's own") from None


def _totals(nbest: NBest, scale: float) -> np.ndarray:
    acoustic, graph = (nbest.features[:, nbest.names[name].start] for name in (ACOUSTIC, GRAPH))
    return graph + scale * acoustic


def _best_scale(sample: NBest, sign: int) -> tuple[float, ScoreSteps]:
    tried = []
    for scale in _ACOUSTIC_SCALES:
        tried.append((scale, steps := ScoreSteps.of(sign * _totals(sample, scale), sample.offsets)))
        if not steps.contradicted:
            break
    return min(tried, key=lambda pair: len(pair[1].up))

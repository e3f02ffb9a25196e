"""A decoder writes its lists best first. Scores that contradict that order are not what they seem.

What they are is settled once, from the file's first lists, so that all windows and shards agree.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import places_in_rows, row_numbers
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.nbest.formats.kaldi import ACOUSTIC, GRAPH
from rescoring.nbest.lists import NBest, word_counts
from rescoring.nbest.options import KALDI_ACOUSTIC_SCALE, Reading

SAMPLE_LISTS, SAMPLE_HYPOTHESES = 500, 20_000

_ROUNDING = 2e-5  # relative; toolkits print about six digits
_THROUGHOUT = 0.25  # of the lists; in a decoder's own output there is none
_FEWEST_STEPS = 2  # one step up may be a slip
_FEWEST_STEPS_IF_UNSORTED = 6  # for formats that may be in any order
_FEWEST_NORMALISED_LISTS = 3
_WITH_RANK_NUMBERS = ("espnet", "mlm-scoring")  # so their lists cannot have been sorted worst first
_IN_ANY_ORDER = ("moses", "jsonl")
_ACOUSTIC_SCALES = (  # the usual ones first, as they win ties
    *(KALDI_ACOUSTIC_SCALE, 1.0, 0.1),
    *(1 / weight for weight in range(2, 31)),
    *(float(f"{scale:.3g}") for scale in np.geomspace(0.01, 10, 300)),
)


class Steps(NamedTuple):
    """How the scores move from each hypothesis to the next of its list."""

    up: np.ndarray  # the rows that score higher than the one before
    down: int
    contradicted: int  # lists with a step up
    lists: int  # those with a step of either kind

    @classmethod
    def of(cls, scores: np.ndarray, offsets: np.ndarray) -> "Steps":
        owners = row_numbers(offsets)
        changes = np.where(owners[1:] == owners[:-1], np.diff(scores), 0.0)
        moves = np.flatnonzero(np.abs(changes) > _ROUNDING * np.abs(scores[1:]))
        up = moves[changes[moves] > 0] + 1
        return cls(up, len(moves) - len(up), len(np.unique(owners[up])), len(np.unique(owners[moves])))

    @property
    def contradict_throughout(self) -> bool:
        return self.contradicted > 0 and self.contradicted >= _THROUGHOUT * self.lists

    def only_rise(self, fewest: int = _FEWEST_STEPS) -> bool:
        return len(self.up) >= fewest and self.down <= len(self.up) // 20


def settled_by_totals(totals: np.ndarray, offsets: np.ndarray, reading: Reading, path: FilePath) -> Reading:
    """For files that people sort and edit by the line. Only costs show there: they are positive, and rise."""
    if (
        reading.rank_by
        or (totals < 0).any()
        or not Steps.of(totals, offsets).only_rise(_FEWEST_STEPS_IF_UNSORTED)
    ):
        return reading
    if reading.format in _IN_ANY_ORDER:
        raise _rising(path)
    return _as_costs(reading, path)


def settled(sample: NBest, reading: Reading, path: FilePath) -> Reading:
    """The reading under which the scores of a file's first lists agree with their order."""
    if reading.format == "kaldi":
        return _with_acoustic_scale(sample, reading, path) if ACOUSTIC in sample.names else reading
    if reading.rank_by or reading.format in _IN_ANY_ORDER:
        return settled_by_totals(sample.totals, sample.offsets, reading, path)
    steps = Steps.of(sample.totals, sample.offsets)
    if steps.only_rise():
        if (sample.totals < 0).all() and reading.format not in _WITH_RANK_NUMBERS:
            raise _rising(path)
        return _as_costs(reading, path)
    if steps.contradicted >= _FEWEST_NORMALISED_LISTS and _fall_once_normalised(sample):
        return _by_order(reading, path, "the scores are sums, but the lists are ranked by score over length")
    # In NeMo's rows, a step up more likely means a new beam, which `ranked` refuses.
    if steps.contradicted > 1 and steps.contradict_throughout and reading.format != "nemo":
        fault = f"the scores contradict the order in {steps.contradicted} of the first {steps.lists} lists"
        return _by_order(reading, path, fault)
    return reading


def ranked(nbest: NBest, reading: Reading) -> NBest:
    """With the totals that a settled reading asks for. Features stay as they are, for stored weights."""
    totals = nbest.totals
    if reading.acoustic_scale and ACOUSTIC in nbest.names:
        totals = _kaldi_totals(nbest, reading.acoustic_scale)
    if reading.rank_by == "cost":
        totals = 0.0 - totals
    elif reading.rank_by == "order":
        totals = 0.0 - np.log1p(places_in_rows(nbest.offsets))
    return nbest if totals is nbest.totals else replace(nbest, totals=totals, source=None)


def check_beams(nbest: NBest, path: FilePath) -> None:
    """NeMo's rows have no ids, so one short beam moves the rows after it to the wrong utterances."""
    size = int(nbest.offsets[1])
    for row in Steps.of(nbest.totals, nbest.offsets).up.tolist():
        rows = slice(row - row % size, row + 1)
        *before, own = zip(nbest.texts.take(rows), nbest.totals[rows].tolist(), strict=True)
        if own in before:  # padding
            continue
        beam = int(nbest.ids[row // size])
        raise InputError(
            f"{path}: row {beam * size + row % size + 1} is ranked below the row before it, in beam "
            f"{beam + 1}, but has a better score, so the beams seem not to have {size} rows each; check "
            "beam_size=, and pad each short beam with its last row; if they are even, give rank_by=order or "
            "rank_by=score"
        )


def _rising(path: FilePath) -> InputError:
    return InputError(
        f"{path}: the scores rise from each hypothesis to the next; give rank_by=cost if lower is better, "
        "or rank_by=score if the lists are sorted worst first"
    )


def _as_costs(reading: Reading, path: FilePath) -> Reading:
    announce(
        f"{path}: the scores rise with the rank, so the lowest is taken as the best (rank_by=cost); "
        "rank_by=score takes the highest"
    )
    return replace(reading, rank_by="cost")


def _by_order(reading: Reading, path: FilePath, fault: str) -> Reading:
    announce(
        f"{path}: {fault}, so the order is the first pass and the score only a feature (rank_by=order); "
        "rank_by=score takes the highest"
    )
    return replace(reading, rank_by="order")


def _fall_once_normalised(sample: NBest) -> bool:
    words, characters = word_counts(sample.texts), np.array([len(text) for text in sample.texts])
    lengths = (np.maximum(counts + marks, 1) for counts in (words, characters) for marks in range(3))
    return any(not Steps.of(sample.totals / length, sample.offsets).contradicted for length in lengths)


def _kaldi_totals(nbest: NBest, scale: float) -> np.ndarray:
    acoustic, graph = (nbest.features[:, nbest.names[name].start] for name in (ACOUSTIC, GRAPH))
    return graph + scale * acoustic


def _with_acoustic_scale(sample: NBest, reading: Reading, path: FilePath) -> Reading:
    """Kaldi ranks by scaled costs, but writes them unscaled, and does not say what the scale was."""
    if reading.acoustic_scale or reading.rank_by in ("score", "order"):
        return replace(reading, acoustic_scale=reading.acoustic_scale or KALDI_ACOUSTIC_SCALE)
    scale, steps = _best_scale(sample, -1 if reading.rank_by else 1)
    if steps.contradict_throughout and not reading.rank_by:
        scale, steps = _best_scale(sample, -1)  # the files may hold log-likelihoods
        if steps.contradicted or steps.down < _FEWEST_STEPS:
            raise InputError(
                f"{path}: no acoustic scale makes the costs agree with the ranks in the keys; give the "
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


def _best_scale(sample: NBest, sign: int) -> tuple[float, Steps]:
    tried = []
    for scale in _ACOUSTIC_SCALES:
        tried.append((scale, steps := Steps.of(sign * _kaldi_totals(sample, scale), sample.offsets)))
        if not steps.contradicted:
            break
    return min(tried, key=lambda pair: len(pair[1].up))

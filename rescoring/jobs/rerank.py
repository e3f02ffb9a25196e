"""Choosing each sentence's best hypothesis, one window at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain, repeat
from typing import IO

import numpy as np

from cslm.disk.files import FilePath
from cslm.disk.guard import guarded
from cslm.disk.outputs import output_file
from cslm.mixture.model import DEFAULT_MEMORY
from cslm.runtime.decisions import announce
from cslm.runtime.figures import Figures
from rescoring.features.minimum_risk import expected_bleu
from rescoring.features.posteriors import check_scale
from rescoring.jobs.rescore import window_bytes
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import BARRED_FORMATS, Reading
from rescoring.nbest.reading import read_windows
from rescoring.speech.networks import named_lines
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import Weights

Ranking = Callable[[NBest], np.ndarray]  # a score for each hypothesis

_MOST_EMPTY_LINES = 100  # or one for each list; wider gaps show that the ids are no line numbers


@dataclass(frozen=True)
class Selection:
    """How a ranking becomes the output."""

    mbr: bool = False  # the highest expected BLEU wins, not the highest score
    mbr_scale: float = 10.0  # Moses's weights sum to 1, which leaves its totals too flat
    ids: bool | None = None  # each line starts with its sentence's id; by default, unless those are numbers

    def __post_init__(self) -> None:
        check_scale("mbr_scale", self.mbr_scale)

    def best(self, nbest: NBest, scores: np.ndarray) -> dict[str, str]:
        return best_texts(nbest, expected_bleu(nbest, scores, self.mbr_scale) if self.mbr else scores)


@guarded
def rerank(
    nbest: FilePath,
    out: FilePath,
    *,
    weights: FilePath | None = None,
    mbr: bool = False,
    mbr_scale: float = Selection.mbr_scale,
    ids: bool | None = None,
    format: str | None = None,
    manifest: FilePath | None = None,
    beam_size: int | None = None,
    acoustic_scale: float | None = None,
    rank_by: str | None = None,
    memory: int = DEFAULT_MEMORY,
) -> Figures:
    """Write the best hypothesis of each sentence: by tuned weights, a moses.ini or the first pass."""
    ranking = first_pass if weights is None else _by_weights(read_weights(weights))
    reading = Reading(format, manifest, beam_size, acoustic_scale, rank_by)
    return rerank_by(ranking, Selection(mbr, mbr_scale, ids), nbest, reading, out, memory)


def _by_weights(weights: Weights) -> Ranking:
    """The first window shows whether the weights can rank. A short last one may hold nothing but ties."""
    rankings = chain([weights.scores], repeat(weights.scores_even_if_tied))
    return lambda window: next(rankings)(window)


def first_pass(nbest: NBest) -> np.ndarray:
    return nbest.totals


def rerank_by(
    ranking: Ranking, selection: Selection, nbest: FilePath, reading: Reading, out: FilePath, memory: int
) -> Figures:
    chosen: dict[str, str] = {}
    changed, toolkit = 0, None
    with output_file(out) as file:
        for window in read_windows(nbest, window_bytes(memory), reading):
            best, before = selection.best(window, ranking(window)), best_texts(window, first_pass(window))
            changed += sum(text != before[sentence] for sentence, text in best.items())
            chosen |= best
            toolkit = window.toolkit
            del window  # or it would stay in memory beside the next
        write_best(chosen, file, selection.ids, toolkit)
    return {"sentences": len(chosen), "changed": changed}


def best_texts(nbest: NBest, scores: np.ndarray) -> dict[str, str]:
    """By sentence id."""
    return dict(zip(nbest.ids, nbest.texts.take(nbest.best(scores)), strict=True))


def write_best(
    texts: Mapping[str, str], file: IO[bytes], with_ids: bool | None = None, toolkit: str | None = None
) -> None:
    """A line for each sentence. Numbered ones stand on the lines of their references, or else have ids."""
    is_numbered = all(sentence.isdecimal() for sentence in texts)
    ids = sorted(texts, key=int) if is_numbered else list(texts)
    lines = [texts[sentence] for sentence in ids]
    if with_ids is None and not is_numbered:
        with_ids = True
    elif is_numbered and not with_ids:
        numbers = list(map(int, ids))
        # Lists may count from 1, or be a part of a set; but fairseq counts from 0, and skips long inputs.
        first = 0 if toolkit in ("fairseq", "fairseq-tokens") else numbers[0]
        missing = numbers[-1] - first + 1 - len(set(numbers))
        gap = f"there is no list for {missing} of the sentences from {first} to {ids[-1]}"
        if first == 1 and not missing and with_ids is None and toolkit in BARRED_FORMATS:
            announce(
                "the sentences are numbered from 1, so line 1 is sentence 1's; ids=true writes the numbers"
            )
        elif first == 0 and 0 < missing <= max(len(ids), _MOST_EMPTY_LINES) and len(set(numbers)) == len(ids):
            announce(f"{gap}, so each of those gets an empty line; ids=true writes ids instead")
            by_number = dict(zip(numbers, lines, strict=True))
            lines = [by_number.get(number, "") for number in range(numbers[-1] + 1)]
        elif missing and with_ids is None:
            announce(f"{gap}, so each line starts with its id; ids=false leaves them out")
            with_ids = True
    lines = named_lines(ids, lines) if with_ids else lines
    file.write("".join(f"{line}\n" for line in lines).encode())

"""Weights by feature name, and the scores that they give to a list."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from itertools import dropwhile

import numpy as np

from cslm.disk.files import FilePath
from cslm.disk.manifest import StoredFormat
from cslm.disk.outputs import output_file
from cslm.errors import InputError
from cslm.runtime.plurals import counted
from rescoring.nbest.lists import DECODER_LABEL, REPLACED_PREFIX, UNKNOWN_WORDS, WORD_PENALTY, NBest

WEIGHTS_FORMAT = StoredFormat("weights file", version=1, command="tune")
MOSES_PENALTY = 100.0
_ADDED = re.compile(r"(Tuple)?(CSLM|CSTM|(CSTM)?OOV)\w+")  # by rescoring, so no decoder has omitted it

DenseWeights = dict[str, tuple[float, ...]]


@dataclass(frozen=True)
class HiddenPenalty:
    """Moses takes `size` off the total for each unknown word, in a feature that it does not print.

    What the first pass's weights leave of the total is rounded to whole penalties, so nothing else gets out.
    """

    size: float = MOSES_PENALTY
    first_pass: DenseWeights = field(default_factory=dict)

    def scores(self, nbest: NBest) -> np.ndarray:
        """The hidden part of each total. It depends on nothing outside the hypothesis's own list."""
        starts, sizes = nbest.offsets[:-1], np.diff(nbest.offsets)
        leaders = np.repeat(nbest.best(nbest.totals), sizes)

        def rounded(remainders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Whole penalties, and each list's worst misfit. Gaps are rounded, so a list's level is free."""
            gaps = (remainders - remainders[leaders]) / self.size
            misfits = np.maximum.reduceat(np.abs(gaps - np.rint(gaps)), starts)
            return np.rint(gaps) + np.rint(remainders[leaders] / self.size), misfits

        by_weights, misfits = rounded(nbest.totals - dense_scores(self.first_pass, nbest))
        # A moses.ini need not be the one that decoded the list. Then the bare totals are the better guide.
        by_totals, bare_misfits = rounded(nbest.totals)
        return self.size * np.where(np.repeat(misfits <= bare_misfits, sizes), by_weights, by_totals)


@dataclass(frozen=True)
class Weights:
    """A score is the weighted sum of the features and the visible total, plus the whole hidden penalty."""

    dense: DenseWeights
    sparse: dict[str, float] = field(default_factory=dict)  # one that is absent weighs 0
    total: float = 0.0
    hidden_penalty: HiddenPenalty | None = None
    origin: str = field(default="", compare=False)  # the file, for messages
    frozen: tuple[str, ...] = field(default=(), compare=False)  # what tuning left alone, for reports

    def scores(self, nbest: NBest) -> np.ndarray:
        """A score for each hypothesis, the same in any window. Weights that cannot rank are refused."""
        self.check_nonzero()
        scores = self.scores_even_if_tied(nbest)
        # A program's single request may well hold nothing but ties.
        if nbest.format and not _tells_apart(scores, nbest) and _tells_apart(nbest.totals, nbest):
            raise self._error(
                "the weights give all hypotheses of each sentence the same score, so they cannot rank; "
                "weigh a feature that differs between them, or give no weights, for the first pass"
            )
        return scores

    def scores_even_if_tied(self, nbest: NBest) -> np.ndarray:
        """As `scores`, for a part of a file, in which all hypotheses may well tie."""
        nbest = nbest.with_omitted(name for name in self.dense if not _ADDED.fullmatch(name))
        self.check_fit(nbest, may_lack=nbest.omits_zeros)
        scores = dense_scores(self.dense, nbest) + sparse_scores(self.sparse, nbest)
        scores += self.total * nbest.totals
        if self.hidden_penalty:
            scores += (1 - self.total) * self.hidden_penalty.scores(nbest)
        if not np.isfinite(scores).all():
            raise self._error("the scores overflow; scale the weights or the features down")
        return scores

    @property
    def are_all_zero(self) -> bool:
        return not (self.total or any(self.sparse.values()) or any(map(any, self.dense.values())))

    def check_nonzero(self) -> None:
        if self.are_all_zero:
            raise self._error("all weights are 0, so they cannot rank; give some feature a weight")

    def check_fit(self, nbest: NBest, *, may_lack: bool = False) -> None:
        """Refuse weights for other features. With `may_lack`, the list may have more features than these."""
        faults = []
        if unknown := [name for name in self.dense if name not in nbest.names]:
            faults.append(f"there are weights for {', '.join(unknown)}, which the list lacks")
        # A replaced model can keep the decoder's weight, unless the old score would return in the total.
        needed = [name for name in nbest.names if self.total or not name.startswith(REPLACED_PREFIX)]
        if not _has_decoders_length(nbest):
            needed = [name for name in needed if name != WORD_PENALTY]
        if self.hidden_penalty:  # which stands for that feature
            needed = [name for name in needed if name != UNKNOWN_WORDS]
        if not may_lack and (unweighted := [name for name in needed if name not in self.dense]):
            faults.append(f"the list has {', '.join(unweighted)}, for which there are no weights")
        for name, columns in nbest.names.items():
            if name in self.dense and len(self.dense[name]) != (count := columns.stop - columns.start):
                weights, values = counted(len(self.dense[name]), "weight"), counted(count, "value")
                faults.append(f"{name} has {weights}, but {values} in the list")
        if faults:
            rescoring_helps = bool(unknown) and len(faults) == 1  # since it only adds features
            remedy = (
                "rescore the list first, or " * rescoring_helps + "use weights made for the same features"
            )
            raise self._error(f"{', and '.join(faults)}; {remedy}")

    def as_json(self) -> str:
        """The text of a weights file."""
        content = WEIGHTS_FORMAT.header | asdict(self)
        del content["origin"], content["frozen"]
        return f"{_as_json(content)}\n"

    def save(self, path: FilePath) -> None:
        with output_file(path) as file:
            file.write(self.as_json().encode())

    def _error(self, message: str) -> InputError:
        return InputError(f"{self.origin}: {message}" if self.origin else message)


def _has_decoders_length(nbest: NBest) -> bool:
    """Reading adds a length to a list without one, after the decoder's features. Older weights lack that."""
    return any(map(DECODER_LABEL.fullmatch, dropwhile(WORD_PENALTY.__ne__, nbest.names)))


def by_name(vector: np.ndarray, nbest: NBest) -> DenseWeights:
    """Weights in the order of the list's columns, under its labels."""
    return {name: tuple(vector[columns].tolist()) for name, columns in nbest.names.items()}


def by_column(weights: DenseWeights, nbest: NBest) -> np.ndarray:
    """A weight for each of the list's columns, which is 0 where none is given."""
    vector = np.zeros(nbest.features.shape[1])
    for name, columns in nbest.names.items():
        vector[columns] = weights.get(name, 0.0)
    return vector


def dense_scores(weights: DenseWeights, nbest: NBest) -> np.ndarray:
    """Each hypothesis's weighted sum of its dense features."""
    # Not BLAS, whose rounding depends on where in the window a row is.
    return np.einsum("hf,f->h", nbest.features, by_column(weights, nbest))


def sparse_scores(weights: Mapping[str, float], nbest: NBest) -> np.ndarray:
    """Each hypothesis's weighted sum of its sparse features."""
    sparse = nbest.sparse
    if sparse is None:
        return np.zeros(len(nbest))
    vector = np.array([weights.get(name, 0.0) for name in sparse.names])
    return np.bincount(sparse.rows, vector[sparse.numbers] * sparse.values, len(nbest))


def _tells_apart(scores: np.ndarray, nbest: NBest) -> bool:
    """Whether the scores differ within any list."""
    starts = nbest.offsets[:-1]
    return bool((np.maximum.reduceat(scores, starts) > np.minimum.reduceat(scores, starts)).any())


def _as_json(value: object, indent: str = "") -> str:
    """JSON with a line for each key, so that each feature's weights stay on one."""
    if not isinstance(value, dict) or not value:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    items = ",\n".join(f"{inner}{_as_json(key)}: {_as_json(item, inner)}" for key, item in value.items())
    return f"{{\n{items}\n{indent}}}"

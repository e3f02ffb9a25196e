"""Pooling the lists that several decoder runs made of the same sentences, as in Och's outer loop.

Each run had its own weights, so its totals are restated under those of the last run.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cslm.arrays.ragged import distinct_rows, joined
from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.runtime.plurals import counted
from rescoring.nbest.lists import NBest, SparseFeatures
from rescoring.nbest.options import DEFAULT_READING, ReadingSettings
from rescoring.nbest.reading import read_nbest
from rescoring.tuning.first_pass import first_pass_weights
from rescoring.tuning.weights import Weights, dense_scores, sparse_scores

_log = logging.getLogger(__name__)


def read_pool(paths: Sequence[FilePath], reading: ReadingSettings = DEFAULT_READING) -> NBest:
    """Read the lists in `paths`, oldest first, as one list that has each distinct hypothesis once.

    The later runs' hypotheses come first. Only one whole file is held at a time.
    """
    if not paths:
        raise InputError("no n-best list is given; name at least one file")
    *earlier, last = paths
    pool = read_nbest(last, reading)
    if not earlier:
        return pool
    weights = first_pass_weights(pool)
    # The part of a sentence's totals that no ranking shows, as from a feature that is constant in its list.
    levels = dict(
        zip(pool.ids, (pool.totals - weights.scores_even_if_tied(pool))[pool.best(pool.totals)], strict=True)
    )
    for path in reversed(earlier):
        run = read_nbest(path, reading).with_omitted(pool.names)
        pool = pool.with_omitted(run.names)
        _check_alike(run, path, pool, last)
        restated, before = _restated(run, weights, levels), len(pool)
        pool, totals_agree = _merged(pool, run if restated is None else restated)
        if restated is None:
            if not totals_agree:
                raise InputError(
                    f"{path}: gives the same hypotheses other totals than {last}, and the features do not "
                    "explain them, so they cannot be restated; give nbest= only runs with the same weights"
                )
            announce(f"{path}: the features do not explain the totals, so these are pooled as they are")
        _log.info("%s: new hypotheses: %d of %d", path, max(0, len(pool) - before), len(run))
    return pool


def _check_alike(run: NBest, path: FilePath, pool: NBest, last: FilePath) -> None:
    if sorted(run.labels) != sorted(pool.labels):
        raise InputError(
            f"{path}: has the features {' '.join(run.labels)}, but {last} has {' '.join(pool.labels)}; "
            "pool lists from one decoder, rescored in the same way"
        )
    if unshared := set(run.ids) ^ set(pool.ids):
        raise InputError(
            f"{path}: has {counted(len(run.ids), 'sentence')} and {last} has {len(pool.ids)}, and "
            f"sentence {min(unshared)} is in only one of them; pool lists of the same sentences"
        )


def _restated(run: NBest, weights: Weights, levels: dict[str, float]) -> NBest | None:
    """The run with the totals that these weights would have given it, if the features explain the totals."""
    own = first_pass_weights(run)
    if own.total or weights.total:
        return None
    hidden = own.hidden_penalty.scores(run) if own.hidden_penalty else 0.0
    level = np.repeat([levels[sentence] for sentence in run.ids], np.diff(run.offsets))
    return replace(run, totals=dense_scores(weights.dense, run) + hidden + level)


def _merged(pool: NBest, run: NBest) -> tuple[NBest, bool]:
    """Sentences are matched by id and features by name. Also whether most shared hypotheses' totals agree."""
    numbers = {sentence: number for number, sentence in enumerate(pool.ids)}
    sentences = np.concatenate(
        [np.repeat([numbers[name] for name in part.ids], np.diff(part.offsets)) for part in (pool, run)]
    )
    columns = [column for name in pool.names for column in range(run.names[name].start, run.names[name].stop)]
    both = NBest(
        ids=pool.ids,
        offsets=offsets_of(np.bincount(sentences)),  # true once the rows are sorted
        texts=_joined_texts(pool.texts, run.texts),
        totals=np.concatenate([pool.totals, run.totals]),
        features=np.vstack([pool.features, run.features[:, columns]]),
        names=pool.names,
        sparse=_joined_sparse(pool, run),
        references=pool.references,
        omits_zeros=pool.omits_zeros,
        reading=pool.reading,
        toolkit=pool.toolkit,
        has_added_length=pool.has_added_length,
    )
    rows, copies = _distinct_rows(both, sentences)
    originals = rows[copies[len(pool) :]]
    is_shared = originals < len(pool)
    agrees = np.isclose(run.totals[is_shared], pool.totals[originals[is_shared]], rtol=1e-3, atol=1e-3)
    rows = rows[np.argsort(sentences[rows], kind="stable")]
    merged = both.gathered(rows, pool.ids, offsets_of(np.bincount(sentences[rows])))
    return merged, bool(2 * agrees.sum() >= len(agrees))


def _distinct_rows(nbest: NBest, sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of all rows that agree in their sentence, words and features; and which each row repeats."""
    names = nbest.sparse.names if nbest.sparse else []
    sparse_hash = sparse_scores(
        dict(zip(names, np.random.default_rng(0).random(len(names)), strict=True)), nbest
    )
    keys = np.column_stack([sentences, nbest.texts.distinct()[1], sparse_hash, nbest.features])
    return distinct_rows(keys + 0.0)  # -0 and 0 must have the same bytes


def _joined_texts(*parts: Strings) -> Strings:
    """Only the words are copied: the rest of a file's buffer is ten times as large."""
    data = [joined(part, np.arange(len(part) + 1)).data for part in parts]
    offsets = offsets_of(np.concatenate([part.ends - part.starts for part in parts]))
    return Strings(np.concatenate(data), offsets[:-1], offsets[1:])


def _joined_sparse(pool: NBest, run: NBest) -> SparseFeatures | None:
    numbers: dict[str, int] = {}
    entries = []
    for sparse, first_row in ((pool.sparse, 0), (run.sparse, len(pool))):
        if sparse:
            shared = np.array([numbers.setdefault(name, len(numbers)) for name in sparse.names], np.int32)
            entries.append((sparse.rows + first_row, shared[sparse.numbers], sparse.values))
    return (
        SparseFeatures(list(numbers), *map(np.concatenate, zip(*entries, strict=True))) if entries else None
    )

"""Back-off models to ARPA files, whose logs are to base 10."""

import math

import numpy as np

from cslm.backoff.table import BackoffTable, Level
from cslm.disk.files import FilePath
from cslm.disk.outputs import output_file

_LN_10 = math.log(10)
_LOG10_ZERO = -99.0
_BATCH_LINES = 1 << 17


def write_arpa(table: BackoffTable, path: FilePath) -> None:
    """Write `table` as the ARPA file `path`, with nine digits, so that every value reads back exactly."""
    levels = table.levels()
    if table.order == 1:  # KenLM refuses a model with no section of 2-grams
        levels.append(Level(*(column[:0] for column in levels[0])))
    spellings = np.array(table.vocabulary.words, object)
    with output_file(path) as file:
        counts = "".join(f"ngram {order}={len(level.words)}\n" for order, level in enumerate(levels, 1))
        file.write(f"\\data\\\n{counts}".encode())
        for order, level in enumerate(levels, 1):
            file.write(f"\n\\{order}-grams:\n".encode())
            layout = "%.9g\t" + " ".join(["%s"] * order) + ("\t%.9g\n" if order < len(levels) else "\n")
            for first in range(0, len(level.words), _BATCH_LINES):
                rows = slice(first, first + _BATCH_LINES)
                words = [spellings[ids] for ids in _ids(levels[:order], rows)]
                columns = [_log10(level.log_probs[rows]), *words]
                if order < len(levels):
                    columns.append(_log10(level.backoffs[rows]))
                file.write("".join(layout % fields for fields in zip(*columns, strict=True)).encode())
        file.write(b"\n\\end\\\n")


def _log10(logs: np.ndarray) -> list[float]:
    return np.nan_to_num(logs.astype(float) / _LN_10, neginf=_LOG10_ZERO).tolist()


def _ids(levels: list[Level], rows: slice | np.ndarray) -> list[np.ndarray]:
    """The first word, the second and so on of some n-grams of the last level."""
    *lower, level = levels
    return [*(_ids(lower, level.contexts[rows]) if lower else []), level.words[rows]]

"""Back-off n-gram models: estimated here, or read from ARPA files and KenLM binaries.

In every model, <s> is never predicted, so it scores -inf, and nothing before an <s> counts as context.
"""

from itertools import chain
from pathlib import Path

from cslm.backoff.arpa import read_arpa
from cslm.backoff.kenlm_binary import MAGIC, KenlmBinary
from cslm.backoff.table import BackoffTable
from cslm.disk.files import FilePath, read_blocks
from cslm.errors import InputError

__all__ = ["BackoffTable", "KenlmBinary", "read_backoff"]

_LONGEST_PREAMBLE = 1 << 18


def read_backoff(path: FilePath, threads: int | None = None) -> BackoffTable | KenlmBinary:
    """The model in the ARPA file or KenLM binary `path`, whatever its name. An ARPA file may be a pipe."""
    if Path(path).is_dir():
        raise InputError(
            f"{path}: is a folder; name an ARPA file or a KenLM binary, or add a model folder with `cslm mix`"
        )
    blocks = read_blocks(path, _LONGEST_PREAMBLE)
    beginning = next(blocks, b"")
    if beginning.startswith(MAGIC):
        if not Path(path).is_file():
            raise InputError(
                f"{path}: a KenLM binary cannot be a pipe, since it is mapped; save it as a file"
            )
        return KenlmBinary(path)
    if b"\\data\\" in map(bytes.strip, beginning.split(b"\n")):
        return read_arpa(path, chain([beginning], blocks), threads)
    raise InputError(
        f"{path}: neither an ARPA file (UTF-8, with a \\data\\ line) nor a KenLM binary; name a model"
    )

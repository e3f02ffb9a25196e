"""Measures `estimate` beside KenLM's lmplz, as whole processes that each write an ARPA file.

    .venv/bin/python -m scripts.benchmarks.estimate TEXT [TEXT ...] [--lmplz PROGRAM] [--memory 1024]

Both get the same memory. Their files are written in TMPDIR, which should be on a disk.
"""

import tempfile
from pathlib import Path

from scripts.benchmarks.measuring import CSLM, argument_parser, measured, show

_RUN = "import os, sys; os.dup2(1, 2); os.execv(sys.argv[1], sys.argv[1:])"  # without its progress bars


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("texts", nargs="+", type=Path)
    parser.add_argument("--lmplz", type=Path)
    parser.add_argument("--memory", type=int, default=1024)
    parser.add_argument("--order", type=int, default=4)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arpa, folder = Path(scratch, "model.arpa"), Path(scratch, "model")
        ours = [*CSLM, "estimate", f"order={options.order}", f"memory={options.memory}"]
        theirs = ["-o", str(options.order), "-S", f"{options.memory}M", "-T", scratch, "--arpa", str(arpa)]
        for out in arpa, folder:  # compiles the kernels
            measured([*ours, f"text={__file__}", "ids=false", f"out={out}"])
        for text in options.texts:
            arpa.unlink(missing_ok=True)
            show(f"{text.name} to ARPA", measured([*ours, f"text={text}", f"out={arpa}"]))
            arpa.unlink()
            if options.lmplz:
                show("  lmplz", measured(["-c", _RUN, str(options.lmplz), *theirs, "--text", str(text)]))
            show("  to a model folder", measured([*ours, f"text={text}", f"out={folder}"]))


if __name__ == "__main__":
    main()

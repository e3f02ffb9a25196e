"""What the benchmarks share."""

import subprocess
import sys
from pathlib import Path

from cslm.disk.files import read_blocks
from cslm.runtime.figures import Figures

CSLM = ("-m", "rescoring.cli")

# A child's peak memory starts from its parent's, so a small process starts the one that is measured.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def find(data: Path, name: str) -> Path:
    """The file, compressed or not."""
    return min(data.glob(f"{name}*"), default=None) or sys.exit(f"{data / name}: no such file")


def unpacked(data: Path, name: str, folder: Path) -> Path:
    path = folder / Path(name).name
    with path.open("wb") as file:
        file.writelines(read_blocks(find(data, name)))
    return path


def measured(arguments: list[str]) -> Figures:
    """What a whole Python process with these arguments takes."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, *arguments]
    seconds, cpu, peak = map(
        float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()
    )
    peak_bytes = peak if sys.platform == "darwin" else peak * 1024
    return {"seconds": seconds, "CPU seconds": cpu, "peak MB": peak_bytes / 1e6}


def show(title: str, figures: Figures) -> None:
    texts = {name: f"{value:.4g}" if isinstance(value, float) else value for name, value in figures.items()}
    print(f"{title:<27}", ", ".join(f"{name} {text}" for name, text in texts.items()), flush=True)

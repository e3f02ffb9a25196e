"""What the benchmarks share."""

import argparse
import subprocess
import sys
import tarfile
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


def argument_parser(description: str | None, *paths: str) -> argparse.ArgumentParser:
    """A benchmark's parser, whose help is its `description` and whose first arguments are these `paths`."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    for name in paths:
        parser.add_argument(name, type=Path)
    return parser


def release_in(checkout: Path) -> tuple[str, ...]:
    """What stands for `CSLM` to run release 0.1 from a checkout of it."""
    search = f"import runpy, sys; sys.path.insert(0, {str(checkout)!r})"
    return "-P", "-c", f"{search}; runpy.run_module('rescoring.commands', run_name='__main__')"


def find(data: Path, name: str) -> Path:
    """The file, compressed or not."""
    return min(data.glob(f"{name}*"), default=None) or sys.exit(f"{data / name}: no such file")


def tanaka(data: Path, name: str) -> Path:
    """A file of the Tanaka corpus, such as train.en."""
    return find(data, f"tanaka-ja-en/{name}")


def tanaka_keys(data: Path, **names: str) -> list[str]:
    """Keys for the command line, as `train_text="train.en"` gives train.text= with that file of Tanaka."""
    return [f"{key.replace('_', '.')}={tanaka(data, name)}" for key, name in names.items()]


def librispeech(data: Path, folder: Path) -> Path:
    """ESPnet's lists, unpacked in `folder`."""
    with tarfile.open(find(data, "librispeech")) as archive:
        archive.extractall(folder, filter="data")
    return folder / "librispeech"


def unpacked(data: Path, name: str, folder: Path) -> Path:
    """A plain copy of the file, in `folder`."""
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

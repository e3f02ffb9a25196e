"""Measures the CPU time of FBK's seven features and of minimum-Bayes-risk selection on Tanaka.

    .venv/bin/python -m scripts.benchmarks.features DATA

DATA holds tanaka-ja-en/{train,dev}.{ja,en} and moses-tanaka/dev.1000best, compressed or not. Each time is
that of a whole `cslm` process, with its kernels already compiled. The 5000-best lists are the same lines,
five lists joined into one.
"""

import tempfile
from itertools import islice
from pathlib import Path

from cslm.arrays.strings import Strings
from cslm.disk.files import read_blocks
from scripts.benchmarks.measuring import CSLM, argument_parser, find, measured, tanaka

_JOINED = 5
_WARM_UP_LINES = 50


def main() -> None:
    data = argument_parser(__doc__, "data").parse_args().data
    train_source, train_target, source = (tanaka(data, name) for name in ("train.ja", "train.en", "dev.ja"))
    bitext = f"train.source={train_source}", f"train.target={train_target}"
    with tempfile.TemporaryDirectory() as scratch:
        _write_lists(find(data, "moses-tanaka/dev.1000best"), list(Strings.read(source)), Path(scratch))
        for name in ("warm-up", "1000-best", "5000-best"):
            files = f"nbest={scratch}/{name}", f"out={scratch}/out"
            commands = {
                "rescore features=fbk": (*files, f"source={scratch}/{name}.source", *bitext),
                "rescore features=monolingual": files,
                "rerank": files,
                "rerank mbr=true": files,
            }
            for command, keys in commands.items():
                seconds = measured([*CSLM, *command.split(), *keys])["CPU seconds"]
                if name != "warm-up":
                    print(f"{name}  {command:30}{seconds:6.1f} CPU s", flush=True)


def _write_lists(nbest: Path, sources: list[str], folder: Path) -> None:
    with (folder / "1000-best").open("wb") as file:
        file.writelines(read_blocks(nbest))
    with (folder / "1000-best").open("rb") as lines, (folder / "5000-best").open("wb") as file:
        for sentence, rest in (line.split(b" ", 1) for line in lines):
            file.write(b"%d %s" % (int(sentence) // _JOINED, rest))
    with (folder / "1000-best").open("rb") as lines:
        (folder / "warm-up").write_bytes(b"".join(islice(lines, _WARM_UP_LINES)))
    for name, kept in (("warm-up", sources[:1]), ("1000-best", sources), ("5000-best", sources[::_JOINED])):
        (folder / f"{name}.source").write_text("".join(f"{line}\n" for line in kept), "utf-8")


if __name__ == "__main__":
    main()

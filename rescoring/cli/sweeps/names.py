"""Names for trials and their outputs. They depend only on the swept values, so a repeat finds them again."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cslm.disk.files import COMPRESSIONS
from rescoring.cli.paths import expanded

SweptValues = dict[str, str]  # those of one trial, by key

_LONGEST_TAG = 120  # bytes; a file's name has 255


def label(values: SweptValues) -> str:
    """What messages call a trial, such as `seed=0 metric=wer`."""
    return " ".join(f"{key}={value}" for key, value in values.items())


def distinct_paths(paths: Sequence[Path | None], values: Sequence[SweptValues]) -> list[Path | None]:
    """Paths that several trials share get the values in which those trials differ: `a.seed=1.txt.gz`."""
    sharers = defaultdict(list)
    for number, path in enumerate(paths):
        if path is not None and not _is_stream(path):
            sharers[expanded(path).resolve()].append((number, path))
    distinct = list(paths)
    for group in sharers.values():
        kinds = list({label(values[number]): values[number] for number, _ in group}.values())
        if len(kinds) > 1:
            tags = _tags(kinds, [key for key in kinds[0] if len({kind[key] for kind in kinds}) > 1])
            for number, path in group:
                distinct[number] = _tagged(path, tags[kinds.index(values[number])])
    return distinct


def sampled_path(path: Path, values: SweptValues) -> Path:
    """The path with all these values, shortened. If that loses anything, a checksum of them follows."""
    tag, exact = (
        _tags([{key: rounded(value) for key, value in values.items()}], list(values))[0],
        label(values),
    )
    if not all(f"={value}." in f"{tag}." for value in values.values()):
        tag += "." + hashlib.sha256(exact.encode(errors="replace")).hexdigest()[:6]
    return path if _is_stream(path) else _tagged(path, tag)


def rounded(value: str) -> str:
    """A sampled real number with four significant digits; any other value as it is."""
    return f"{float(value):.4g}" if re.fullmatch(r"-?\d+\.\d{8,}(e-?\d+)?", value) else value


def _is_stream(path: Path) -> bool:
    return path == Path("/dev/stdout") or path.is_char_device() or path.is_fifo()


def _tags(trials: list[SweptValues], keys: list[str]) -> list[str]:
    ends = [key.rpartition(".")[2] for key in keys]
    names = [end if ends.count(end) == 1 else key for key, end in zip(keys, ends, strict=True)]
    rows = zip(*(_words([trial[key] for trial in trials]) for key in keys), strict=True)
    tags = [".".join(map("{}={}".format, names, row)) for row in rows]
    tags = [tag.encode()[:_LONGEST_TAG].decode(errors="ignore") for tag in tags]
    if len({tag.casefold() for tag in tags}) < len(tags):  # some file systems ignore case
        return [f"{tag}.{number}" for number, tag in enumerate(tags)]
    return tags


def _words(values: list[str]) -> list[str]:
    """Values as parts of a name; paths lose their folders if they differ without them."""
    names = [re.sub(r"[^,]*/(?=[^,\]])", "", value) for value in values]
    shortest = names if len(set(names)) == len(set(values)) else values
    return [re.sub(r"[^\w.+-]+", "_", value).strip("_") for value in shortest]


def _tagged(path: Path, tag: str) -> Path:
    if path.name in ("", "..", "~"):
        path = expanded(path).resolve()
    compression = path.suffix if path.suffix.lower() in COMPRESSIONS else ""
    plain = Path(path.name.removesuffix(compression))
    return path.parent / f"{plain.stem}.{tag}{plain.suffix}{compression}"

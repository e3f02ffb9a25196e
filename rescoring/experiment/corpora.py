"""Where a corpus's files are. conf/data has a YAML file for each known one."""

import hashlib
import logging
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cslm.disk.files import file_in
from cslm.disk.manifest import checksum
from cslm.disk.outputs import output_file
from cslm.errors import InputError

PARTS = ("train", "dev", "test")
SAMPLE = "sample"

_TIMEOUT = 60  # seconds of silence

_log = logging.getLogger(__name__)


class PartFiles(NamedTuple):
    source: Path
    targets: list[Path]


@dataclass
class Corpus:
    name: str
    source: str
    target: str
    language: str | None
    root: Path | None
    refs: list[str]
    tokenize: str
    url: str | None
    sha256: dict[str, str]
    one_best: str | None = None
    lattices: str | None = None
    oracle: str | None = None
    other_text: list[str] = field(default_factory=list)
    counted_text: list[str] = field(default_factory=list)

    def check(self) -> None:
        """That the names are sound, and that each file is there or can be had."""
        for key, value in (("name", self.name), *(("refs", suffix) for suffix in self.refs)):
            if not re.fullmatch(r"\w[\w. -]*", value):
                raise InputError(
                    f"data.{key}={value}: is part of a file's name; use letters, digits and hyphens"
                )
        if self.source == self.target:
            raise InputError(
                f"data.source={self.source}: is also the target's suffix; give each side its own"
            )
        for name in self._names():
            if not (self._under_root(name) or self.name == SAMPLE or (self.url and name in self.sha256)):
                raise InputError(f"data={self.name}: {name} is missing; {self._remedy(name)}")

    def files(self, own: Path) -> dict[str, PartFiles]:
        """Those under `root`. The others are made, or downloaded, in the folder `own`."""
        if self.name == SAMPLE:
            from rescoring.sample import write_bitext

            write_bitext(own, self.source, self.target)
        paths = {name: self._under_root(name) or own / name for name in self._names()}
        for name, path in paths.items():
            if (
                self.url
                and path.parent == own
                and not (path.exists() and checksum(path) == self.sha256[name])
            ):
                _download(f"{self.url}/{name}", self.sha256[name], path, self._remedy(name))
        by_part = {part: [path for name, path in paths.items() if name.startswith(part)] for part in PARTS}
        return {part: PartFiles(source, targets) for part, (source, *targets) in by_part.items()}

    def held_out(self, part: str, suffix: str | None) -> Path:
        """A recogniser's other output for dev or test."""
        if not suffix:
            raise InputError(
                f"data={self.name}: names no lattices and oracle paths; give data.lattices= and data.oracle="
            )
        if not (path := self._under_root(name := f"{part}.{suffix}")):
            raise InputError(f"data={self.name}: {name} is missing; {self._remedy(name)}")
        return path

    def others(self, names: list[str]) -> list[Path]:
        """Files of other corpora under `root`."""
        paths = {name: self.root and file_in(self.root, name) for name in names}
        for name in (name for name, path in paths.items() if not path):
            raise InputError(
                f"data={self.name}: {name} is missing; put it under data.root, "
                "or give data.other_text=[] data.counted_text=[]"
            )
        return list(filter(None, paths.values()))

    def _names(self) -> list[str]:
        held_out = [self.one_best or self.source, *(self.refs or [self.target])]
        suffixes = {"train": [self.source, self.target], "dev": held_out, "test": held_out}
        return [f"{part}.{suffix}" for part in PARTS for suffix in suffixes[part]]

    def _under_root(self, name: str) -> Path | None:
        """In the corpus's folder, which may be `root` itself."""
        if not self.root or self.name == SAMPLE:
            return None
        is_own = not (self.root / self.name).is_dir() and file_in(self.root, f"train.{self.source}")
        return file_in(self.root if is_own else self.root / self.name, name)

    def _remedy(self, name: str) -> str:
        place = self.root / self.name if self.root else f"DIR/{self.name}, and give data.root=DIR"
        return f"put {name}, compressed or not, in {place}"


def _download(url: str, sha256: str, path: Path, remedy: str) -> None:
    from http.client import HTTPException
    from urllib.request import urlopen

    _log.info("downloading %s", url)
    try:
        with urlopen(url, timeout=_TIMEOUT) as response:
            data = response.read()
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"{url}: cannot be downloaded ({getattr(error, 'reason', error)}); {remedy}"
        ) from None
    if hashlib.sha256(data).hexdigest() != sha256:
        raise InputError(f"{url}: has the wrong checksum, so it is damaged or another version; {remedy}")
    with output_file(path) as file:
        file.write(data)

"""Where a corpus's files are. conf/data has a YAML file for each known one."""

import hashlib
import logging
import re
from pathlib import Path
from typing import ClassVar, NamedTuple

from cslm.disk.checksums import checksum
from cslm.disk.files import FilePath, file_in
from cslm.disk.outputs import output_file
from cslm.errors import InputError
from cslm.runtime.options import Options, listed, must_be, option

PARTS = ("train", "dev", "test")
HELD_OUT = PARTS[1:]
SAMPLE = "sample"

_TIMEOUT = 60  # seconds of silence
_PART_OF_A_NAME = must_be(
    "letters, digits and hyphens, as it is part of a file's name",
    lambda values: all(re.fullmatch(r"\w[\w. -]*", value) for value in listed(values)),
)

_log = logging.getLogger(__name__)


class PartFiles(NamedTuple):
    """The files of train, dev or test."""

    source: Path
    targets: list[Path]

    @property
    def paths(self) -> list[Path]:
        return [self.source, *self.targets]


class CorpusOptions(Options):
    """A parallel corpus, as the files train.X, dev.X and test.X for each suffix X."""

    key_prefix: ClassVar[str] = "data."

    root: FilePath | None = option("the folder that holds the corpus's folder", default=None)
    name: str = option("the name of the corpus's folder", check=_PART_OF_A_NAME)
    language: str | None = option("what the tables of results call the corpus", default=None)
    source: str = option("the suffix of the source side, which is also the language's code")
    target: str = option("the suffix of the target side, which is also the language's code")
    refs: list[str] = option(
        "the suffixes of several references for dev and test, as in [en.0,en.1]",
        default=[],
        check=_PART_OF_A_NAME,
    )
    tokenize: str = option(
        "the corpus's tokeniser: moses; or none, if the files are tokenised already", default="moses"
    )
    url: str | None = option("where to download the files that are not under root", default=None)
    sha256: dict[str, str] = option("each file's checksum, for the download", default={})
    one_best: str | None = option("for speech: the suffix of dev's and test's best transcripts", default=None)
    lattices: str | None = option("for speech: the suffix of dev's and test's lattices", default=None)
    oracle: str | None = option("for speech: the suffix of the lattices' oracle paths", default=None)
    other_text: list[str] = option(
        "for study=resources: files under root for a second language model", default=[]
    )
    counted_text: list[str] = option(
        "for study=resources: files under root whose n-gram counts stand in for Web 1T's", default=[]
    )

    def check(self) -> None:
        """Refuse a corpus with a file that is not there, and cannot be made or downloaded."""
        if self.source == self.target:
            raise InputError(
                f"data.source={self.source}: is also the target's suffix; give each side its own"
            )
        for name in self._names():
            if not (self._under_root(name) or self.name == SAMPLE or (self.url and name in self.sha256)):
                raise self._missing(name, self._remedy(name))

    def files(self, own: Path) -> dict[str, PartFiles]:
        """Each part's files. Those that are not under `root` are made, or downloaded, in the folder `own`."""
        if self.name == SAMPLE:
            from rescoring.sample import write_bitext

            write_bitext(own, self.source, self.target)
        paths = {name: self._under_root(name) or own / name for name in self._names()}
        for name, path in paths.items():
            is_downloaded = self.url and path.parent == own
            if is_downloaded and not (path.exists() and checksum(path) == self.sha256[name]):
                _download(f"{self.url}/{name}", self.sha256[name], path, self._remedy(name))
        by_part = {part: [path for name, path in paths.items() if name.startswith(part)] for part in PARTS}
        return {part: PartFiles(source, targets) for part, (source, *targets) in by_part.items()}

    def held_out(self, suffix: str | None) -> dict[str, Path]:
        """Dev's and test's file with this suffix, which holds their lattices or their oracle paths."""
        if not suffix:
            raise InputError(
                f"data={self.name}: names no lattices and oracle paths; give data.lattices= and data.oracle="
            )
        paths = {}
        for part in HELD_OUT:
            if not (path := self._under_root(name := f"{part}.{suffix}")):
                raise self._missing(name, self._remedy(name))
            paths[part] = path
        return paths

    def other_file(self, name: str) -> Path:
        """A file of another corpus, by its name under `root`."""
        if self.root and (path := file_in(Path(self.root), name)):
            return path
        raise self._missing(name, "put it under data.root, or give data.other_text=[] data.counted_text=[]")

    def _missing(self, name: str, remedy: str) -> InputError:
        return InputError(f"data={self.name}: {name} is missing; {remedy}")

    def _names(self) -> list[str]:
        held_out = [self.one_best or self.source, *(self.refs or [self.target])]
        suffixes = {"train": [self.source, self.target], "dev": held_out, "test": held_out}
        return [f"{part}.{suffix}" for part in PARTS for suffix in suffixes[part]]

    def _under_root(self, name: str) -> Path | None:
        """The file in the corpus's folder, which may be `root` itself."""
        if not self.root or self.name == SAMPLE:
            return None
        root = Path(self.root)
        is_own = not (root / self.name).is_dir() and file_in(root, f"train.{self.source}")
        return file_in(root if is_own else root / self.name, name)

    def _remedy(self, name: str) -> str:
        place = Path(self.root, self.name) if self.root else f"DIR/{self.name}, and give data.root=DIR"
        return f"put {name}, compressed or not, in {place}"


def _download(url: str, sha256: str, path: Path, remedy: str) -> None:
    from http.client import HTTPException
    from urllib.request import urlopen

    _log.info("downloading %s", url)
    try:
        with urlopen(url, timeout=_TIMEOUT) as response:
            data = response.read()
    except (OSError, HTTPException, ValueError) as error:
        reason = getattr(error, "reason", error)
        raise InputError(f"{url}: cannot be downloaded ({reason}); {remedy}") from None
    if hashlib.sha256(data).hexdigest() != sha256:
        raise InputError(f"{url}: has the wrong checksum, so it is damaged or another version; {remedy}")
    with output_file(path) as file:
        file.write(data)

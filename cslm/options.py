"""The types and the groups of options that many jobs share, in both packages."""

from collections.abc import Sequence
from typing import Annotated, Any

from cslm.disk.files import FilePath, Files
from cslm.disk.in_memory import reference_records, sentence_records
from cslm.disk.work_dir import WHOLE, Shard
from cslm.errors import InputError
from cslm.runtime.options import Names, Options, at_least, listed, one_of, option

InMemory = Any  # Python objects in a file's place; docs/reference/python.md lists their shapes
Sentences = Annotated[FilePath | InMemory, sentence_records]
Corpora = Annotated[Files | InMemory, sentence_records]
ReferenceSets = Annotated[Files | InMemory, reference_records]

OpenModel = Any  # the result of `cslm.load` or, wherever whole sentences are scored, a scorer of one's own
Model = FilePath | OpenModel
Models = Model | Sequence[FilePath]

DEFAULT_MEMORY = 1024  # megabytes
UNKNOWN_MASSES = ("share", "whole")
MODELS_HELP = "a model folder, an ARPA file, a KenLM binary or hf:NAME; or several, [A,B]"


class ThreadOptions(Options):
    threads: int | None = option(
        "how many CPU cores to use; by default, all", default=None, check=at_least(1)
    )


class SeedOptions(Options):
    seed: int = option("the seed of anything drawn at random", default=0, check=at_least(0))


class DeviceOptions(ThreadOptions):
    device: Names = option(
        "where networks run: auto (a GPU if one works), cpu, cuda or cuda:N; to train or rescore, also "
        "[cuda:0,cuda:1]",
        default="auto",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.devices:
            raise InputError("device=[]: give at least one device")

    @property
    def devices(self) -> list[str]:
        return list(map(str, listed(self.device)))


class JobOptions(DeviceOptions, SeedOptions):
    """The options of every command."""

    report: FilePath | None = option("a file to write the command's results to, as JSON", default=None)


class LoadOptions(DeviceOptions):
    """How a model is opened for scoring."""

    memory: int = option(
        "megabytes to work in, beside the libraries and the models; a larger input is scored in parts",
        default=DEFAULT_MEMORY,
        check=at_least(1),
    )
    precision: str | None = option(
        "how a GPU scores: in float32, or in bf16, which is less exact and the default for large hf: models",
        default=None,
        check=one_of(("float32", "bf16")),
    )
    fused: bool | None = option(
        "compute the softmax with a fused Triton kernel; by default, on any GPU where it works", default=None
    )
    unknown_mass: str = option(
        "how much of <unk>'s probability an unknown word gets: a rare word's share, or the whole as in KenLM",
        default="share",
        check=one_of(UNKNOWN_MASSES),
    )
    allow_pickle: bool = option("open a Hugging Face model whose weights are only in a pickle", default=False)


class IdOptions(Options):
    ids: bool | None = option(
        "whether the lines of texts and references start with ids; by default, told from each file",
        default=None,
    )


class ShardOptions(Options):
    shards: int = option("split the work into this many jobs, run by launcher=", default=1, check=at_least(1))
    shard: int | None = option(
        "do only this one of the shards, counted from 0; the last to finish writes out=", default=None
    )

    @property
    def own_shard(self) -> Shard:
        """The part of the work that this call does. Without a launcher to name one, that is all of it."""
        return WHOLE if self.shard is None else Shard(self.shard, self.shards)

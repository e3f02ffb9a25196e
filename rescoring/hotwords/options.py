"""The options that name hot words."""

import os
from dataclasses import dataclass, fields

from cslm.disk.files import FilePath
from cslm.options import InMemory
from cslm.runtime.options import Options, option


@dataclass(frozen=True, eq=False)
class GivenWords:
    """Hot words as Python objects. In this wrapper, nothing takes a list of them for a list of files."""

    keyword: str
    value: InMemory

    def __str__(self) -> str:
        return f"<{self.keyword}>"


class HotWordOptions(Options):
    hotwords: FilePath | InMemory | None = option(
        "words or phrases to favour, one a line, with optional weights; or a list for each utterance, by id",
        default=None,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in (each.name for each in fields(self) if each.name.endswith("hotwords")):
            if not isinstance(value := getattr(self, name), str | os.PathLike | GivenWords | None):
                vars(self)[name] = GivenWords(name, value)


class RunHotWordOptions(HotWordOptions):
    dev_hotwords: FilePath | InMemory | None = option(
        "hot words for the lists that are tuned on, instead of hotwords=", default=None
    )
    test_hotwords: FilePath | InMemory | None = option(
        "hot words for the test lists alone, instead of hotwords=", default=None
    )

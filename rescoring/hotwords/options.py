"""The options that name hot words."""

from cslm.disk.files import FilePath
from cslm.options import InMemory
from cslm.runtime.options import Options, option


class HotWordOptions(Options):
    hotwords: FilePath | InMemory | None = option(
        "words or phrases to favour, one a line, with optional weights; or a list for each utterance, by id",
        default=None,
    )


class RunHotWordOptions(HotWordOptions):
    dev_hotwords: FilePath | InMemory | None = option(
        "in the place of hotwords=, those of the lists that are tuned on", default=None
    )
    test_hotwords: FilePath | InMemory | None = option("and those of test", default=None)

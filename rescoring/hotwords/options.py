"""The options that name hot words."""

from cslm.disk.files import FilePath
from cslm.options import InMemory
from cslm.runtime.options import Options, option


class HotWordOptions(Options):
    hotwords: FilePath | InMemory | None = option(
        "words or phrases to favour, one a line, with optional weights; or a list for each utterance, by id",
        default=None,
    )

"""Split a text into words as a system does, so that it matches the system's n-best lists; or undo that.

Example: cslm tokenize system=system text=dev.en out=dev.words
"""

from dataclasses import dataclass
from pathlib import Path

from cslm.errors import check_choice
from cslm.runtime.figures import Figures
from rescoring.cli.config import Common


@dataclass
class Config(Common):
    system: Path
    text: Path
    out: Path
    side: str
    undo: bool


def execute(config: Config) -> Figures:
    check_choice("side", config.side, ("source", "target"))
    from cslm.disk.outputs import write_lines
    from cslm.text.files import Role, read_sentences
    from rescoring.translation.store import read_tokenizers

    tokenizer = read_tokenizers(config.system)[config.side]
    file = read_sentences(config.text, Role(config.side))
    lines = map(tokenizer.join, file.texts) if config.undo else iter(tokenizer.text(file.texts))
    write_lines(config.out, lines if file.ids is None else map("{} {}".format, file.ids, lines))
    return {"sentences": len(file)}

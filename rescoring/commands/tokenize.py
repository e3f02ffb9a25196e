"""Split a text into words as a system does, so that it matches the system's n-best lists; or undo that.

Example: cslm tokenize system=system text=dev.en out=dev.words
"""

from dataclasses import dataclass
from pathlib import Path

from cslm.errors import check_choice
from rescoring.commands.config import Common
from rescoring.figures import Figures


@dataclass
class Config(Common):
    system: Path
    text: Path
    out: Path
    side: str
    undo: bool


def execute(config: Config) -> Figures:
    check_choice("side", config.side, ("source", "target"))
    from cslm.arrays.strings import Strings
    from cslm.disk.outputs import write_lines
    from rescoring.translation.store import read_tokenizers

    tokenizer, lines = read_tokenizers(config.system)[config.side], Strings.read(config.text)
    write_lines(config.out, map(tokenizer.join, lines) if config.undo else tokenizer.text(lines))
    return {"sentences": len(lines)}

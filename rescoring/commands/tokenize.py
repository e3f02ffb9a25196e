"""Split a text into words as a system does, so that it matches the system's n-best lists; or undo that.

Example: cslm tokenize system=system text=dev.en out=dev.words
"""

from dataclasses import dataclass
from pathlib import Path

from rescoring.commands.config import Common, Figures
from rescoring.translation.recipe import check_choice


@dataclass
class Config(Common):
    system: Path
    text: Path
    out: Path
    side: str
    undo: bool


def execute(config: Config) -> Figures:
    check_choice("side", config.side, ("source", "target"))
    from cslm.files import write_lines
    from cslm.strings import Strings
    from rescoring.translation.store import read_tokenizers

    tokenizer, lines = read_tokenizers(config.system)[config.side], Strings.read(config.text)
    write_lines(config.out, map(tokenizer.join, lines) if config.undo else tokenizer.text(lines))
    return {"sentences": len(lines)}

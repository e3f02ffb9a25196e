"""Writing a list in one of the output formats."""

from typing import IO

from rescoring.nbest.formats.catalogue import writer_named
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import output_format


def write_nbest(nbest: NBest, file: IO[bytes], format: str = "moses", *, tell_losses: bool = True) -> None:
    """Append a list or a window to `file`. With `tell_losses`, announce what `format` has no place for."""
    writer_named(format).write(nbest, file, tell_losses)


def fitting_format(nbest: NBest) -> str:
    """The output format of a whole list where no key or file name chooses. JSON Lines can hold any list."""
    usual = output_format("", None, nbest.format)
    return "jsonl" if writer_named(usual).cannot_hold(nbest) else usual

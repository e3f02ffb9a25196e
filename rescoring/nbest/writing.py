"""Writing a list in either output format."""

from typing import IO

from cslm.runtime.decisions import announce
from rescoring.nbest.formats import jsonl, moses
from rescoring.nbest.formats.moses.extras import cannot_hold, left_out
from rescoring.nbest.lists import NBest


def write_nbest(nbest: NBest, file: IO[bytes], format: str = "moses", *, tell_losses: bool = True) -> None:
    if format == "jsonl":
        jsonl.write(nbest, file)
        return
    moses.write(nbest, file)
    if tell_losses and (lost := left_out(nbest)):
        announce(
            f"Moses's format has no place for the list's {lost}, left out here; out_format=jsonl keeps all"
        )


def fitting_format(nbest: NBest) -> str:
    """For a whole list, where no key chooses: Moses's, unless it was JSON Lines or only that can hold it."""
    return "jsonl" if nbest.format == "jsonl" or cannot_hold(nbest) else "moses"

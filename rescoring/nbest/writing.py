"""Writing a list in either output format."""

from typing import IO

from rescoring.nbest import moses
from rescoring.nbest.formats import jsonl
from rescoring.nbest.lists import NBest


def write_nbest(nbest: NBest, file: IO[bytes], format: str = "moses") -> None:
    (jsonl.write if format == "jsonl" else moses.write)(nbest, file)

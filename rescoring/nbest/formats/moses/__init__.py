"""Moses n-best files: `id ||| text ||| features ||| total`, and any further fields."""

from typing import IO

from cslm.runtime.decisions import announce
from rescoring.nbest.formats.base import ListSource, WritableFormat
from rescoring.nbest.formats.catalogue import LIST_FORMATS
from rescoring.nbest.formats.moses import extras, writer
from rescoring.nbest.formats.moses.bars import BarredFormat, head_fields, sample_fields
from rescoring.nbest.lists import NBest
from rescoring.nbest.order import ListOrder


class Moses(BarredFormat, WritableFormat):
    list_order = ListOrder.ANY
    suffix_pattern = r"\.(moses|txt|n?best\d*|\d+-?best)"

    def recognises(self, source: ListSource) -> bool:
        return bool(sample_fields(source))

    def toolkit(self, source: ListSource) -> str:
        """A list that we wrote names its toolkit in a last field. Marian's first label is `F0=`."""
        fields = head_fields(source)[0]
        label, _, name = fields[-1].decode(errors="replace").partition(" ")
        if label == extras.TOOLKIT_LABEL and name in LIST_FORMATS:
            return name
        return "marian" if b"".join(fields[2:3]).startswith(b"F0=") else self.name

    def write(self, nbest: NBest, file: IO[bytes], tell_losses: bool) -> None:
        writer.write_moses(nbest, file)
        if tell_losses and (lost := extras.left_out(nbest)):
            fault = f"Moses's format has no place for the list's {lost}, left out here"
            announce(f"{fault}; out_format=jsonl keeps all")

    def cannot_hold(self, nbest: NBest) -> str | None:
        return extras.cannot_hold(nbest)

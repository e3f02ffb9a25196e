"""Moses's confusion networks: a line for each column, and a blank one after each network."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from cslm.disk.stream import Stream
from rescoring.speech.formats.words import column_of
from rescoring.speech.lattices import EMPTY
from rescoring.speech.networks import ConfusionNetwork


def read(stream: Stream) -> Iterator[ConfusionNetwork]:
    runs = (
        lines for is_filled, lines in groupby(stream.all_lines(), lambda pair: bool(pair[1])) if is_filled
    )
    for index, lines in enumerate(runs):
        columns = [
            column_of(line.split(), f"{stream.path}:{number}: utterance {index}") for number, line in lines
        ]
        yield ConfusionNetwork(str(index), columns)


def lines_of(networks: Iterable[ConfusionNetwork]) -> Iterator[str]:
    """Moses cannot read a network without columns, so that gets one with the empty word."""
    for network in networks:
        for column in network.columns or [{EMPTY: 1.0}]:
            words = sorted(column, key=column.__getitem__, reverse=True)
            yield " ".join(f"{word or '*EPS*'} {float(f'{column[word]:.6g}')}" for word in words)
        yield ""

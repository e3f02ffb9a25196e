"""Rescoring a file, one window of whole sentences at a time."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cslm.files import FilePath, output_file
from cslm.stopwatch import Stopwatch
from rescoring.nbest.lists import NBest
from rescoring.nbest.moses import write_nbest


class Rescored(NamedTuple):
    sentences: int
    hypotheses: int
    features: list[str]  # those added or replaced


def window_bytes(memory: int) -> int:
    """How much of a file to hold at once, within a budget in megabytes."""
    return (memory << 20) // 8


def rescore_windows(
    windows: Iterable[NBest], add_features: Callable[[NBest], NBest], out: FilePath, watch: Stopwatch
) -> Rescored:
    done = Rescored(0, 0, [])
    with output_file(out) as file:
        for window in windows:
            watch.lap("read")
            window = add_features(window)
            watch.lap("score")
            write_nbest(window, file)
            edited = [name for name in window.names if name in window.edited]
            done = Rescored(done.sentences + len(window.ids), done.hypotheses + len(window), edited)
            del window  # or it would stay in memory beside the next
            watch.lap("write")
    return done

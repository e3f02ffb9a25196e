"""Audio of any common format, as blocks of mono samples at one rate. FFmpeg does the work, through PyAV."""

from collections import deque
from collections.abc import Generator, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Self

import numpy as np

from cslm.errors import InputError
from cslm.runtime.plurals import counted

_KEPT_SECONDS = 60  # behind the newest sample, for stretches that overlap
_MOST_DAMAGED_PACKETS = 3  # MP3's tags often pass for one; a packet holds some 30 ms
_EXACT_LENGTHS = ("flac", "alac")  # the codecs whose files state their length truly
_MOST_MISSING_SECONDS = 0.1
_MOST_OVERRUN_SECONDS = 1  # of a stretch beyond its file, since manifests round their times


def require_av() -> Any:
    """The PyAV package, or a refusal that says how to get it."""
    try:
        import av
    except ImportError:
        raise InputError(
            "acoustic=: audio needs PyAV and transformers; add them with "
            "`pip install av 'transformers>=4.56,<6'`"
        ) from None
    return av


class AudioReader:
    """Reads stretches of files, in bounded memory.

    It never seeks, as that is inexact in compressed formats. But it goes on from where it is, so the
    stretches of one file cost one pass if they are asked for in the order of their starts.

    Args:
        rate: The samples a second that are wanted.
        channel: The channel to read, counted from 0. For None, all are averaged.
    """

    def __init__(self, rate: int, channel: int | None = None) -> None:
        self.rate, self._channel = rate, channel
        self._path: Path | None = None
        self._blocks: Generator[np.ndarray] | None = None
        self._kept: deque[tuple[int, np.ndarray]] = deque()  # the last blocks, each after its first sample
        self._end = 0  # how many samples have been decoded

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def blocks(self, path: Path, offset: float = 0.0, duration: float | None = None) -> Iterator[np.ndarray]:
        """The float32 samples of `duration` seconds from `offset` on, or up to the end of the file."""
        first = round(offset * self.rate)
        stop = None if duration is None else first + round(duration * self.rate)
        if path != self._path or (self._kept and first < self._kept[0][0]):
            self._close()
            self._path, self._blocks = path, _decoded(path, self.rate, self._channel)
        for start, block in chain(list(self._kept), iter(self._next_block, None)):
            if start + len(block) > first:
                yield block[max(first - start, 0) : None if stop is None else stop - start]
            if stop is not None and start + len(block) >= stop:
                return
        if first and first >= self._end:
            raise InputError(
                f"{path}: lasts {self._end / self.rate:.2f} s, so nothing starts at {offset:g} s; "
                "give the manifest's times in seconds"
            )
        if stop is not None and stop - self._end > _MOST_OVERRUN_SECONDS * self.rate:
            raise InputError(
                f"{path}: lasts {self._end / self.rate:.2f} s, so nothing ends at {stop / self.rate:g} s; "
                "check that the file is whole, and that the manifest's times are in seconds"
            )

    def _next_block(self) -> tuple[int, np.ndarray] | None:
        try:
            block = next(self._blocks, None) if self._blocks else None
        except InputError:
            self._close()  # or the next stretch would take the fault for the end of the file
            raise
        if block is None:
            return None
        self._kept.append((self._end, block))
        self._end += len(block)
        while self._kept[0][0] + len(self._kept[0][1]) < self._end - _KEPT_SECONDS * self.rate:
            self._kept.popleft()
        return self._kept[-1]

    def _close(self) -> None:
        if self._blocks:
            self._blocks.close()
        self._path, self._blocks, self._kept, self._end = None, None, deque(), 0


def _decoded(path: Path, rate: int, channel: int | None) -> Generator[np.ndarray]:
    av, count = require_av(), 0
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is a pipe or a device; save the audio as a file")
    try:
        # With an absolute path and this list, neither a name nor a playlist can lead to the network.
        with av.open(str(path.absolute()), options={"protocol_whitelist": "file"}) as container:
            if not container.streams.audio:
                raise InputError(f"{path}: is not audio (it has no sound track); remove it")
            stream = container.streams.audio[0]
            for frame in _resampled(av, _frames(av, container, stream, path), rate):
                count += frame.samples
                yield _mono(frame, channel, path)
            if stream.duration and stream.codec_context.name in _EXACT_LENGTHS:
                stated = float(stream.duration * stream.time_base)
                if count / rate < stated - _MOST_MISSING_SECONDS:
                    fault = f"is cut short, with {count / rate:.1f} of its {stated:.1f} s"
                    raise InputError(f"{path}: {fault}; copy it again")
    except av.FFmpegError as error:
        if isinstance(error, FileNotFoundError | PermissionError):
            raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None
        fault = f"is damaged after {count / rate:.1f} s" if count else "is not audio that can be decoded"
        raise InputError(f"{path}: {fault} ({error.strerror}); copy it again, or remove it") from None


def _frames(av: Any, container: Any, stream: Any, path: Path) -> Iterator[Any]:
    damaged, has_frames = [], False
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.InvalidDataError as error:
            damaged.append(error)
            if len(damaged) > _MOST_DAMAGED_PACKETS:
                raise
        else:
            has_frames |= bool(frames)
            yield from frames
    # FFmpeg takes any bytes for the format that their name gives. Only a WAV file's header proves more.
    if not has_frames and (damaged or container.format.name != "wav"):
        raise InputError(f"{path}: is not audio that can be decoded; copy it again, or remove it")


def _resampled(av: Any, frames: Iterator[Any], rate: int) -> Iterator[Any]:
    """Frames of a second each, with the channels interleaved. Joined files may change their form."""
    for _, alike in groupby(frames, lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
        resampler = av.AudioResampler("flt", rate=rate, frame_size=rate)
        for frame in chain(alike, [None]):  # None asks for what the resampler still holds
            yield from resampler.resample(frame)


def _mono(frame: Any, channel: int | None, path: Path) -> np.ndarray:
    samples = frame.to_ndarray().reshape(frame.samples, -1)  # [time, channels]
    if channel is not None and channel >= samples.shape[1]:
        channels = counted(samples.shape[1], "channel")
        raise InputError(f"{path}: has {channels}; give a lower channel=, counted from 0")
    if not np.isfinite(samples).all():
        raise InputError(f"{path}: has samples that are NaN or infinite; check the step that wrote it")
    return samples.mean(axis=1) if channel is None else samples[:, channel].copy()

"""Synthetic audio, and files of it."""

import av
import numpy as np

RATE = 16_000
CODECS = {".wav": "pcm_s16le", ".flac": "flac", ".mp3": "libmp3lame", ".ogg": "libopus", ".m4a": "aac"}


def tone(seconds, pitch=440.0, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def babble(seconds, seed=0):
    """Noise whose loudness changes as that of syllables does."""
    count, random = round(seconds * RATE), np.random.default_rng(seed)
    loudness = np.repeat(random.uniform(0.03, 0.2, count // 800 + 1), 800)[:count]
    return (loudness * random.standard_normal(count)).astype(np.float32)


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def save(path, samples, rate=RATE, codec=None):
    """`samples` are [time] or [channels, time]."""
    channels = np.atleast_2d(samples).astype(np.float32)
    layout = {1: "mono", 2: "stereo", 8: "7.1"}[len(channels)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec or CODECS[path.suffix.lower()], rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(channels.T.reshape(1, -1).copy(), "flt", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path

"""Decoding audio, cutting it, and telling silence."""

import tracemalloc
import wave

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cslm import InputError
from rescoring.recognition.audio import decoding
from rescoring.recognition.audio.segments import is_silent, segments_of

pytest.importorskip("av")
from tests.rescoring.recognition.sounds import RATE, babble, save, silence, tone


def read(path, *stretch, channel=None):
    with decoding.AudioReader(RATE, channel) as reader:
        return np.concatenate([silence(0), *reader.blocks(path, *stretch)])


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [
        *[("a.wav", 8000, 1), ("a b:é.WAV", 44_100, 2), ("a.wav", 16_000, 8), ("a.flac", 96_000, 2)],
        *[("a.mp3", 44_100, 2), ("a.ogg", 48_000, 1), ("a.m4a", 22_050, 2)],
    ],
)
def test_any_format_rate_and_layout_gives_the_same_sound(tmp_path, name, rate, channels):
    samples = read(save(tmp_path / name, [tone(1.5, rate=rate)] * channels, rate))
    assert samples.dtype == np.float32 and len(samples) == pytest.approx(1.5 * RATE, abs=0.05 * RATE)
    assert_allclose(samples[4000:20_000], tone(1.5)[4000:20_000], atol=0.03)


def test_resampling_leaves_out_what_the_new_rate_cannot_hold(tmp_path):
    assert read(save(tmp_path / "a.wav", tone(1, 12_000, 48_000), 48_000)).std() < 0.005


def test_channels_are_mixed_or_chosen(tmp_path):
    left, right = tone(1), tone(1, 900)
    path = save(tmp_path / "call.wav", [left, right])
    assert_allclose(read(path), (left + right) / 2, atol=1e-4)
    assert_allclose(read(path, channel=1), right, atol=1e-4)
    with pytest.raises(InputError, match=r"call.wav: has 2 channel"):
        read(path, channel=2)


def test_joined_files_may_change_their_rate(tmp_path):
    parts = [save(tmp_path / "part.mp3", tone(1, rate=rate), rate).read_bytes() for rate in (44_100, 32_000)]
    (tmp_path / "both.mp3").write_bytes(b"".join(parts))
    assert len(read(tmp_path / "both.mp3")) == pytest.approx(2 * RATE, rel=0.1)


def test_stretches_are_exact_in_any_order_and_take_one_pass_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "_KEPT_SECONDS", 1)
    path = save(tmp_path / "a.mp3", babble(8))
    whole, decode, passes = read(path), decoding._decoded, []
    monkeypatch.setattr(decoding, "_decoded", lambda *given: passes.append(given) or decode(*given))
    with decoding.AudioReader(RATE) as reader:
        for offset, duration, count in (0.5, 1.25, 1), (1.5, 0.5, 1), (6, 2.5, 1), (7, None, 1), (0.25, 1, 2):
            found = np.concatenate(list(reader.blocks(path, offset, duration)))
            assert_array_equal(found, whole[round(offset * RATE) :][: duration and round(duration * RATE)])
            assert len(passes) == count
        with pytest.raises(InputError, match="nothing starts at 9000 s"):
            list(reader.blocks(path, 9000))
        with pytest.raises(InputError, match="nothing ends at 15 s; check that the file is whole"):
            list(reader.blocks(path, 6, 9))


@pytest.mark.parametrize("suffix", [".wav", ".flac", ".mp3", ".ogg", ".m4a", ".aac", ".txt"])
@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>\n" * 200], ids=["empty", "text"])
def test_a_file_that_is_not_audio(tmp_path, suffix, content):
    (path := tmp_path / f"bad{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"bad{suffix}: is not audio"):
        read(path)


def test_damage_is_not_taken_for_the_end(tmp_path):
    path = save(tmp_path / "a.flac", babble(4))
    path.write_bytes(path.read_bytes()[:60_000])
    with pytest.raises(InputError, match=r"a.flac: is (cut short|damaged)"):
        read(path)
    with pytest.raises(InputError, match="NaN"):
        read(save(tmp_path / "a.wav", tone(1) * np.nan, codec="pcm_f32le"))


def test_a_file_without_samples_is_one_empty_segment(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
    [(start, samples, is_last)] = segments_of([read(tmp_path / "a.wav")], RATE, 30)
    assert (start, len(samples), is_last) == (0, 0, True)


@pytest.mark.parametrize("seed", range(5))
def test_cuts_fall_in_pauses_and_lose_nothing(seed):
    lengths = np.random.default_rng(seed).uniform(1, 3, 15)
    audio = np.concatenate([part for each in lengths for part in (babble(each, seed), babble(0.4) / 100)])
    found = list(segments_of(np.array_split(audio, 37), RATE, 6))
    assert_array_equal(np.concatenate([each.samples for each in found]), audio)
    assert [each.is_last for each in found] == [False] * (len(found) - 1) + [True]
    assert all(RATE < len(each.samples) <= 6 * RATE for each in found)
    assert all(abs(audio[each.start - 800 : each.start + 800]).max() < 0.01 for each in found[1:])
    assert [each.start for each in segments_of([audio], RATE, 6)] == [each.start for each in found]


def test_a_recording_that_is_only_a_little_too_long_stays_whole():
    assert [len(list(segments_of([babble(seconds)], RATE, 30))) for seconds in (35.9, 36.1)] == [1, 2]


def test_long_audio_is_read_in_bounded_memory(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 1, RATE, 0, "NONE", ""))
        file.writeframes(bytes(range(250)) * 64 * 600)
    tracemalloc.start()
    with decoding.AudioReader(RATE) as reader:
        count = sum(len(each.samples) for each in segments_of(reader.blocks(tmp_path / "a.wav"), RATE, 10))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 600 * RATE and peak < 4 * count / 3


def test_silence_is_told_from_quiet_speech():
    hiss, hum = np.random.default_rng(0).normal(0, 1e-3, 3 * RATE), tone(3, 50) / 50
    assert all(
        is_silent(each, RATE) for each in (silence(3), silence(3) + 0.2, babble(0.05), hiss, hiss + hum)
    )
    word = np.concatenate([silence(2), babble(0.3) / 100, silence(0.7)])
    assert not any(is_silent(each, RATE) for each in (babble(3), word, word + hum, 100 * hiss))

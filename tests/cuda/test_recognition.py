"""Acoustic models on a GPU."""

import pytest
import torch
from numpy.testing import assert_allclose

from cslm.options import LoadOptions
from cslm.runtime.compute import Compute
from rescoring.recognition.acoustic import CtcModel, read_acoustic, running_on
from rescoring.recognition.whisper.model import Whisper

pytest.importorskip("transformers")
from tests.rescoring.recognition import speech_models

SAMPLES = (0.1 * torch.randn(16_000, generator=torch.Generator().manual_seed(0))).numpy()


def on_both_devices(folder, work):
    for compute in Compute.choose("cpu", 1), Compute.choose("cuda", 1):
        checkpoint = read_acoustic(folder, compute, LoadOptions(), lambda kind: None)
        with running_on(compute) as run:
            yield run(work(checkpoint, compute), SAMPLES)
        assert checkpoint.network.device.type == compute.device.type


def test_a_ctc_model_gives_the_cpus_scores(tmp_path):
    expected, found = on_both_devices(
        speech_models.write_ctc(tmp_path), lambda *given: CtcModel(*given).scores
    )
    assert_allclose(found, expected, atol=0.05)


def test_whisper_gives_the_cpus_list(tmp_path):
    folder = speech_models.write_whisper(tmp_path)
    heard = on_both_devices(folder, lambda *given: Whisper(*given, 3, 3, None).transcribe)
    expected, found = ({each.text: each.score for each in transcripts} for transcripts, _ in heard)
    assert found == pytest.approx(expected, abs=0.05)

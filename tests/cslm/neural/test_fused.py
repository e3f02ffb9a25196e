"""The Triton kernel, without a GPU."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch

from cslm.errors import InputError
from cslm.runtime.compute import Compute
from tests.cslm import samples

needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="needs Triton: pip install triton")


def run_job(*arguments, **environment):
    command = [sys.executable, "-m", "tests.cslm.neural.triton_jobs", *arguments]
    environment = os.environ | {"OMP_NUM_THREADS": "1"} | environment
    subprocess.run(command, check=True, cwd=Path(__file__).parents[3], env=environment)


@needs_triton
def test_the_interpreted_kernel_equals_float64(tiny_model):
    run_job("interpret", tiny_model("paper"), tiny_model("default"), TRITON_INTERPRET="1")


@needs_triton
@pytest.mark.parametrize("capability", ["80", "90"])
def test_the_kernel_compiles(capability, tmp_path):
    run_job("compile", capability, TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path))


def test_fused_without_triton_is_refused(tiny_model, monkeypatch):
    folder = tiny_model("paper")
    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.raises(InputError, match="fused=true: needs Triton"):
        samples.load(folder, fused=True)
    assert samples.load(folder).score("w1") < 0


@needs_triton
def test_fused_without_a_recent_gpu_is_refused(tiny_model, monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    with pytest.raises(InputError, match="fused=true: needs a CUDA GPU"):
        samples.load(tiny_model("paper"), fused=True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 5))
    with pytest.raises(InputError, match=r"compute capability 8\.0"):
        Compute.choose("cuda", fused=True, probe=False)

"""What test_fused.py runs in other processes: once imported, Triton either interprets or compiles."""

import sys
from unittest.mock import patch

import torch
import triton
from triton.backends.compiler import GPUTarget

from cslm.neural.fused import FusedNormalisers, log_normalisers_kernel
from cslm.neural.softmax import Softmax
from tests.cslm import samples
from tests.cslm.mixture import device_checks
from tests.cslm.twin import Twin

SHARED_MEMORY = {80: 99 << 10, 90: 227 << 10}  # sm_86 and sm_89, which have least, take sm_80's tiles


class AbsentGpu:
    """Enough of a driver for Triton to bind a launch's arguments and compile for them."""

    def __init__(self, capability):
        self.get_current_target = lambda: GPUTarget("cuda", capability, 32)
        self.get_current_device = self.get_current_stream = lambda *_: 0


def interpret(*folders):
    for capability in (8, 0), (9, 0):
        device_checks.check_kernel("cpu", capability)
    lines = samples.hypotheses(5)
    for folder in folders:
        for precision, tolerance in ("float32", 1e-3), ("bf16", device_checks.BF16_TOLERANCE):
            model = samples.load(folder, precision=precision, fused=True)
            with patch("cslm.neural.device_softmax.PlainNormalisers", None):
                device_checks.assert_equals_twin(model, Twin(folder), lines, tolerance)


def compile_for(name):
    capability = int(name)
    triton.runtime.driver.set_active(AbsentGpu(capability))
    for dtype, features in (torch.float32, 200), *((torch.bfloat16, size) for size in (12, 100, 200, 512)):
        softmax = Softmax(torch.zeros(1, 6636, features), torch.zeros(1, 6636))
        settings = FusedNormalisers(softmax, dtype, divmod(capability, 10)).settings
        inputs, floats = torch.zeros(1, dtype=dtype), torch.zeros(1)
        compiled = log_normalisers_kernel.warmup(
            inputs, inputs, floats, floats, 1, 64, grid=(1, 1), **settings
        )
        assert compiled.asm["cubin"] and compiled.metadata.shared <= SHARED_MEMORY[capability]
        assert "mma" in compiled.asm["ptx"]  # tensor cores


if __name__ == "__main__":
    {"interpret": interpret, "compile": compile_for}[sys.argv[1]](*sys.argv[2:])

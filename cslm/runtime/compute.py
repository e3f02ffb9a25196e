"""Where the arithmetic runs: a device, how many CPU threads, and how networks score.

torch takes seconds to import, so choosing the CPU does not import it.
"""

import ctypes
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from cslm.errors import InputError
from cslm.runtime.threads import available_cores

if TYPE_CHECKING:
    import torch

Job = TypeVar("Job")
_Result = TypeVar("_Result")

# Grouping and a network's block each take this much, and the rest is left to fragments and other jobs.
_SHARE_OF_FREE_MEMORY = 0.25
# This keeps every tensor below 2^31 numbers, so that no kernel of CUDA's needs 64-bit indices.
_MOST_GPU_BATCH_BYTES = 16 << 30
_CPU_BATCH_BYTES = 256 << 20


@dataclass(frozen=True)
class Compute:
    device_name: str  # cpu or cuda:N
    threads: int
    precision: str = "float32"  # of scoring's softmax normalisers; training has its own
    fused: bool | None = None  # whether the Triton kernel computes them; None: if it passes its probe

    @classmethod
    def choose(
        cls,
        device: str = "auto",
        threads: int | None = None,
        *,
        precision: str | None = None,
        fused: bool | None = None,
        probe: bool = True,
    ) -> Self:
        """From the values of the options of these names. A named GPU that cannot work is refused.

        A GPU that another process will use needs `probe=False`, since in exclusive mode the probe would
        lock that process out. It calls `check_works` itself.
        """
        name = _resolved(device, probe)
        if fused:
            _check_fused(name)
        return cls(name, threads or available_cores(), precision or "float32", fused)

    @classmethod
    def from_options(cls, options: Any) -> Self:
        """On the first device of a job's `LoadOptions`."""
        return cls.choose(
            options.devices[0], options.threads, precision=options.precision, fused=options.fused
        )

    @property
    def device(self) -> "torch.device":
        import torch

        return torch.device(self.device_name)

    @property
    def on_cpu(self) -> bool:
        return self.device_name == "cpu"

    @property
    def has_fast_bfloat16(self) -> bool:
        import torch

        if self.on_cpu:
            return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        return torch.cuda.get_device_capability(self.device) >= (8, 0)

    @property
    def scores_in_tensors(self) -> bool:
        """Whether grouping, look-up and mixing are torch's work too, and not numba's."""
        return not self.on_cpu or bool(self.fused)

    @property
    def scoring_type(self) -> "torch.dtype":
        import torch

        return {"float32": torch.float32, "bf16": torch.bfloat16}[self.precision]

    def batch_bytes(self) -> int:
        """How much of the device's memory one step may take, as things stand."""
        if self.on_cpu:
            return _CPU_BATCH_BYTES
        from cslm.runtime.device_memory import free_bytes

        return min(int(free_bytes(self.device) * _SHARE_OF_FREE_MEMORY), _MOST_GPU_BATCH_BYTES)

    def map(self, work: Callable[[Job], _Result], jobs: Iterable[Job]) -> list[_Result]:
        """The results of torch's `work` for the `jobs`, in order. A job has one core, and so its cache."""
        from cslm.runtime.torch_workers import scoring_pool

        return list(scoring_pool(self.device_name, self.threads if self.on_cpu else 1).map(work, jobs))


def _resolved(device: str, probe: bool) -> str:
    """cpu or cuda:N, for a value of `device=`."""
    if device == "cpu" or (device == "auto" and "torch" not in sys.modules and not _has_gpu_driver()):
        return "cpu"
    from cslm.runtime.gpu_probe import check_works, first_working_device, named_device

    if device == "auto":
        return str(first_working_device())
    chosen = named_device(device)
    if probe:
        check_works(chosen)
    return str(chosen)


def _has_gpu_driver() -> bool:
    """Whether NVIDIA's is installed, or AMD's, whose GPUs torch also calls cuda."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return Path("/dev/kfd").exists()
    return True


def _check_fused(device: str) -> None:
    try:
        from triton import knobs
    except ImportError:
        raise InputError(
            "fused=true: needs Triton 3.6 or later; install it with `pip install triton`, or leave fused out"
        ) from None
    if knobs.runtime.interpret:  # TRITON_INTERPRET=1 runs the kernel in numpy, for tests
        return
    if device == "cpu":
        raise InputError("fused=true: needs a CUDA GPU, and this would run on the CPU; leave fused out")
    import torch

    if torch.cuda.get_device_capability(device) < (8, 0):
        raise InputError("fused=true: needs a GPU of compute capability 8.0 or later; leave fused out")

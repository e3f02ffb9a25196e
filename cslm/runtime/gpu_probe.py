"""Whether a GPU can do our work, and if it cannot, why.

`torch.cuda.is_available()` is also true of a GPU that is too old for torch's kernels, that is full, or that
another process holds in exclusive mode. Only running a kernel tells.
"""

import ctypes
import os
import warnings
from pathlib import Path

import torch

from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.runtime.device_memory import free_bytes

_CPU = torch.device("cpu")
_DRIVER = Path("/dev/nvidiactl")
_LEAST_FREE_BYTES = 256 << 20  # with less, `auto` leaves a GPU to its other jobs
_PROBE_SIZE = 8
_COMPUTE_MODE, _SHARED_MODE = 20, 0  # CU_DEVICE_ATTRIBUTE_COMPUTE_MODE and CU_COMPUTEMODE_DEFAULT in cuda.h

# In the words of CUDA's and cuBLAS's errors.
_WITHOUT_KERNELS = ("no kernel image", "CUBLAS_STATUS_ARCH_MISMATCH")
_EXCLUSIVE = ("busy or unavailable", "exclusive-thread device already in use")
_FULL = ("out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "CUBLAS_STATUS_NOT_INITIALIZED")


def first_working_device() -> torch.device:
    """What `device=auto` means: the first GPU that runs a kernel, or else the CPU.

    One line names the fault of each GPU that is passed over. A machine without a GPU gets no line.
    """
    count, cause = _count_gpus()
    faults, chosen = [cause] if cause and _is_gpu_expected() else [], _CPU
    for device in (torch.device("cuda", index) for index in range(count)):
        if (fault := _fault_of(device, _LEAST_FREE_BYTES)) is None:
            chosen = device
            break
        faults.append(fault)
    if faults:
        place = "the CPU" if chosen == _CPU else chosen
        announce(
            f"device=auto: {', and '.join(faults)}, so this runs on {place}; device=cuda refuses instead"
        )
    return chosen


def named_device(name: str) -> torch.device:
    """The device of this name, or an InputError if the machine lacks it. No GPU is occupied yet."""
    if name == "cpu":
        return _CPU
    kind, _, number = name.partition(":")
    if kind != "cuda" or not (number or "0").isdecimal():
        raise InputError(f"device={name}: no such device; choose auto, cpu, cuda or cuda:N")
    index, (count, cause) = int(number or 0), _count_gpus()
    if index >= count:
        cause = cause or f"the last is cuda:{count - 1}"
        raise InputError(
            f"device={name}: torch finds no such GPU here ({cause}); use device=cpu or device=auto"
        )
    return torch.device("cuda", index)


def check_works(device: torch.device) -> None:
    """Raise an InputError that names the cause if `device` cannot run a kernel. It occupies a GPU."""
    if device.type == "cuda" and (fault := _fault_of(device)):
        raise InputError(f"device={device}: {fault}; use another GPU, or device=cpu")


def is_exclusive(gpu: torch.device) -> bool:
    """Whether the GPU admits only one process. torch does not tell, and the driver does without taking it."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    handle, mode = ctypes.c_int(), ctypes.c_int()
    has_failed = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.pointer(handle), gpu.index)
        or driver.cuDeviceGetAttribute(ctypes.pointer(mode), _COMPUTE_MODE, handle)
    )
    return not has_failed and mode.value != _SHARED_MODE


def _count_gpus() -> tuple[int, str | None]:
    """How many torch finds, and the cause if that is none."""
    with warnings.catch_warnings(record=True) as caught:  # torch only warns of a driver that is too old
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return torch.cuda.device_count(), None
    if caught:
        return 0, _first_sentence(caught[0].message)
    if not torch.backends.cuda.is_built():
        return 0, f"torch {torch.__version__} is built without CUDA"
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return 0, f"CUDA_VISIBLE_DEVICES is {visible!r}"
    return 0, "the driver shows torch no GPU" if _DRIVER.exists() else "no NVIDIA driver is running"


def _is_gpu_expected() -> bool:
    """Whether this process seems to have been given a GPU. Slurm hides those that a job did not ask for."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return visible not in ("", "-1", "NoDevFiles")
    return _DRIVER.exists() and "SLURM_JOB_ID" not in os.environ


def _fault_of(device: torch.device, least_free_bytes: int = 0) -> str | None:
    """Why `device` is of no use, or None. The probe needs a context, torch's kernels and cuBLAS."""
    with warnings.catch_warnings(action="ignore"):  # torch has a page of them for an old GPU
        try:
            ones = torch.ones(_PROBE_SIZE, _PROBE_SIZE, device=device)
            (ones @ ones).sum().item()
            free = free_bytes(device)
        except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
            return f"{device} {_explained(error, device)}"
    return f"{device} is busy, with only {free >> 20} MB free" if free < least_free_bytes else None


def _explained(error: Exception, device: torch.device) -> str:
    def says(phrases: tuple[str, ...]) -> bool:
        return any(phrase in str(error) for phrase in phrases)

    if says(_WITHOUT_KERNELS):
        major, minor = torch.cuda.get_device_capability(device)
        built = [int("".join(filter(str.isdigit, name))) for name in torch.cuda.get_arch_list()]
        age = "new" if built and 10 * major + minor > max(built) else "old"
        return (
            f"({torch.cuda.get_device_name(device)}, compute capability {major}.{minor}) is too {age} for "
            f"this build of torch {torch.__version__}"
        )
    if says(_EXCLUSIVE):
        return "is held by another process, as in exclusive mode"
    if says(_FULL):
        return "is busy, with too little memory free to start"
    return f"cannot run a kernel ({_first_sentence(error)})"


def _first_sentence(message: object) -> str:
    return str(message).strip().partition("\n")[0].partition(". ")[0].rstrip(".")

"""Makes `device="cuda"` and torch.cuda reach the stand-in, in every thread, and undoes that afterwards."""

import os
import sys
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
import torch._dynamo  # optimisers import it, and it must not keep the patched functions
from torch import Tensor
from torch.optim import optimizer
from torch.utils import _foreach_utils
from torch.utils._device import _device_constructors

from tests.cuda.stand_in import streams
from tests.cuda.stand_in.gpu import GPU
from tests.cuda.stand_in.tensor import (
    BACKEND,
    DeviceTensor,
    dispatch,
    is_pinned,
    launch,
    pinned,
    replace_data,
)

_FACTORIES = [
    *(function.__name__ for function in _device_constructors() if hasattr(torch, function.__name__)),
    *(f"{name}_like" for name in ("empty", "zeros", "ones", "full", "rand", "randn", "randint")),
]
_METHODS = ["to", *(f"new_{name}" for name in ("empty", "zeros", "ones", "full", "tensor"))]
_Generator = torch.Generator


@contextmanager
def installed():
    """Within this block, the machine seems to have a GPU. Yields the stand-in's state, `GPU`."""
    with ExitStack() as stack:

        def patch(owner, **attributes):
            for name, value in attributes.items():
                stack.enter_context(mock.patch.object(owner, name, value, create=True))

        _register_factories(stack.enter_context(torch.library._scoped_library("aten", "IMPL")))
        patch(torch, Generator=Generator, **{name: _translating(getattr(torch, name)) for name in _FACTORIES})
        patch(Tensor, **{name: _translating(getattr(Tensor, name)) for name in _METHODS})
        patch(Tensor, cuda=_to_cuda, pin_memory=_pin_memory, is_pinned=is_pinned)
        patch(torch.nn.Module, _apply=_keeping_parameters(torch.nn.Module._apply))
        patch(torch.cuda, **_cuda_functions())
        patch(torch.cuda.graphs, is_current_stream_capturing=torch.cuda.is_current_stream_capturing)
        for check in "_cuda_graph_capture_health_check", "_accelerator_graph_capture_health_check":
            patch(torch.optim.Optimizer, **{check: _check_capturable})
        for module in optimizer, _foreach_utils:
            module._foreach_supported_types.append(DeviceTensor)
            stack.callback(module._foreach_supported_types.remove, DeviceTensor)
        sys.path.append(for_workers := str(Path(__file__).with_name("for_workers")))
        stack.callback(sys.path.remove, for_workers)
        _adapt_triton(stack, patch)
        GPU.reset()
        yield GPU


def _register_factories(library):
    """Operations such as `zeros` have no tensor whose class could catch them."""
    for name in torch._C._dispatch_get_registrations_for_dispatch_key("BackendSelect"):
        is_composite = torch._C._dispatch_has_kernel_for_dispatch_key(name, "CompositeImplicitAutograd")
        if name.startswith("aten::") and not is_composite:
            packet, _, overload = name.removeprefix("aten::").partition(".")
            func = getattr(getattr(torch.ops.aten, packet), overload or "default")
            library.impl(func, partial(dispatch, func), BACKEND.capitalize())


def _is_cuda(device):
    return isinstance(device, str | torch.device) and str(device).startswith("cuda")


def _index_of(device):
    index = device if device is None or isinstance(device, int) else torch.device(device).index
    index = getattr(GPU.thread, "device", 0) if index is None else index
    if index >= GPU.devices:
        raise RuntimeError("CUDA error: invalid device ordinal")
    return index


def _translating(function):
    """`function`, with the stand-in in the place of any CUDA device, and with pinning of its own."""

    def translated(value):
        return torch.device(BACKEND, _index_of(value)) if _is_cuda(value) else value

    @wraps(function)
    def patched(*args, **kwargs):
        pins = kwargs.pop("pin_memory", False)
        result = function(*map(translated, args), **{key: translated(kwargs[key]) for key in kwargs})
        return pinned(result) if pins else result

    return patched


def _to_cuda(tensor, device=None, non_blocking=False):
    return tensor.to(torch.device("cuda", _index_of(device)), non_blocking=non_blocking)


def _pin_memory(tensor):
    if tensor.is_cuda:
        raise RuntimeError("cannot pin a CUDA tensor; only dense CPU tensors can be pinned")
    return tensor if is_pinned(tensor) else pinned(tensor.clone())


def _keeping_parameters(apply):
    """A module's parameters stay the same objects when it moves to or from a GPU, so tied ones stay tied."""

    def patched(module, convert, recurse=True):
        for parameter in module.parameters(recurse=False):
            with torch.no_grad():
                values = convert(parameter)
            if values is not parameter and (values.is_cuda or parameter.is_cuda):
                replace_data(parameter, values)
        return apply(module, convert, recurse)

    return patched


def _check_capturable(optimiser):
    if GPU.capturing and not all(group["capturable"] for group in optimiser.param_groups):
        raise RuntimeError("Attempting CUDA graph capture of step(), but param_groups' capturable is False.")


class _AnyGenerator(type(_Generator)):
    def __instancecheck__(cls, value):
        return isinstance(value, _Generator)


class _DeviceGenerator(_Generator):
    device = torch.device("cuda", 0)


class Generator(metaclass=_AnyGenerator):
    def __new__(cls, device="cpu"):
        if not _is_cuda(device):
            return _Generator(device)
        generator = _DeviceGenerator()
        return GPU.generators.setdefault(generator._cdata, generator)


def _cuda_functions():
    def of_device(answer):
        return lambda device=None: answer()

    def memory_info(device=None):
        GPU.check(_index_of(device))
        return GPU.free_memory, GPU.total_memory

    def properties():
        major, minor = GPU.capability
        return SimpleNamespace(
            name=GPU.name, major=major, minor=minor, total_memory=GPU.total_memory, multi_processor_count=132
        )

    def exchange_device(index):
        earlier = _index_of(None)
        GPU.thread.device = earlier if index < 0 else index
        return earlier

    return {
        "is_available": lambda: GPU.devices > 0,
        "device_count": lambda: GPU.devices,
        "init": lambda: None,
        "current_device": lambda: _index_of(None),
        "set_device": lambda device: exchange_device(_index_of(device)),
        "_exchange_device": exchange_device,
        "_maybe_exchange_device": exchange_device,
        "get_device_name": of_device(lambda: GPU.name),
        "get_device_capability": of_device(lambda: GPU.capability),
        "get_device_properties": of_device(properties),
        "get_arch_list": lambda: ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"],
        "is_bf16_supported": lambda including_emulation=True: including_emulation or GPU.capability >= (8, 0),
        "get_rng_state_all": list,  # the stand-in draws from the CPU's generator
        "mem_get_info": memory_info,
        "memory_allocated": of_device(lambda: GPU.allocated),
        "memory_reserved": of_device(lambda: GPU.allocated),
        "max_memory_allocated": of_device(lambda: GPU.peak),
        "reset_peak_memory_stats": of_device(lambda: setattr(GPU, "peak", GPU.allocated)),
        "empty_cache": lambda: None,
        "synchronize": of_device(lambda: GPU.wait("synchronize")),
        "Stream": streams.Stream,
        "Event": streams.Event,
        "stream": streams.on_stream,
        "set_stream": streams.set_stream,
        "current_stream": streams.current_stream,
        "default_stream": of_device(lambda: streams.DEFAULT_STREAM),
        "CUDAGraph": streams.Graph,
        "graph": streams.capturing,
        "graph_pool_handle": streams.Pool,
        "is_current_stream_capturing": lambda: GPU.capturing is not None,
    }


def _adapt_triton(stack, patch):
    """With TRITON_INTERPRET=1, a kernel is one of the stand-in's operations. Otherwise Triton is hidden."""
    if not find_spec("triton"):
        return
    if os.environ.get("TRITON_INTERPRET") != "1":
        hiding = stack.enter_context(pytest.MonkeyPatch.context())
        hiding.setitem(sys.modules, "triton", None)
        return
    from triton.runtime.interpreter import GridExecutor

    interpret = GridExecutor.__call__

    def launched(executor, *args, **kwargs):
        tensors = [value for value in (*args, *kwargs.values()) if isinstance(value, Tensor)]
        if not any(tensor.is_cuda for tensor in tensors):
            return interpret(executor, *args, **kwargs)
        if not all(tensor.is_cuda for tensor in tensors):
            raise ValueError("Pointer argument cannot be accessed from Triton (cpu tensor?)")
        return launch(executor.fn.__name__, partial(interpret, executor), args, kwargs, written=tensors)

    patch(GridExecutor, __call__=launched)

"""The stand-in's tensors. Each wraps a CPU tensor, and every operation on one comes to `dispatch`.

Python sees them on cuda:N. torch's C++ sees them on lazy:N, a type of device that every build has and that
has no kernels of its own. Unlike a PrivateUse1 backend, it needs no registration that cannot be undone.
"""

from copy import deepcopy
from functools import cache, partial

import torch
from torch import Tensor

from tests.cuda.stand_in import rules
from tests.cuda.stand_in.gpu import GPU

aten = torch.ops.aten
BACKEND = "lazy"
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_TensorBase = torch._C.TensorBase


class DeviceTensor(Tensor):
    is_cuda = True

    @staticmethod
    def __new__(cls, host, index, allocation):
        with torch.inference_mode(host.is_inference()):
            tensor = Tensor._make_wrapper_subclass(
                cls,
                host.shape,
                host.stride(),
                host.storage_offset(),
                dtype=host.dtype,
                device=torch.device(BACKEND, index),
            )
        tensor.host, tensor.device_index, tensor.allocation = host, index, allocation
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return dispatch(func, *args, **kwargs or {})

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunctionSubclass():
            kwargs = kwargs or {}
            if torch.is_autocast_enabled("cuda") and kwargs.get("out") is None:
                args, kwargs = _autocast(func.__name__.removeprefix("__").removesuffix("__"), args, kwargs)
            return func(*args, **kwargs)

    @property
    def device(self):
        return torch.device("cuda", self.device_index)

    @property
    def data(self):
        return _TensorBase.data.__get__(self)

    @data.setter
    def data(self, values):
        replace_data(self, values)

    def __setitem__(self, index, value):
        # As with CUDA, a number starts on the host.
        is_number = isinstance(value, bool | int | float)
        super().__setitem__(index, torch.tensor(value, dtype=self.dtype) if is_number else value)

    def numpy(self, *, force=False):
        if not force:
            raise TypeError(
                f"can't convert {self.device} device type tensor to numpy. Use Tensor.cpu() first."
            )
        return self.detach().cpu().numpy()

    def tolist(self):
        GPU.wait("tolist")
        return self.host.tolist()

    def data_ptr(self):
        return self.host.data_ptr()

    def record_stream(self, stream):
        pass

    def __repr__(self):
        return f"{self.host!r} on the stand-in's {self.device}"

    def __format__(self, form):
        return format(self.item(), form) if self.ndim == 0 else repr(self)

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        if isinstance(self, torch.nn.Parameter):
            return torch.nn.Parameter(copy, self.requires_grad)
        copy.requires_grad_(self.requires_grad).grad = deepcopy(self.grad, memo)
        return copy

    def __reduce_ex__(self, protocol):
        """It is saved as a CPU tensor."""
        values = self.detach().cpu()
        if isinstance(self, torch.nn.Parameter):
            values = torch.nn.Parameter(values, self.requires_grad)
        return values.__reduce_ex__(protocol)


def replace_data(tensor, values):
    """`tensor.data = values`, which may move the tensor between the host and the device."""
    if tensor.is_cuda and values.is_cuda:
        _TensorBase.data.__set__(tensor, values)
        tensor.host, tensor.device_index = values.host.detach(), values.device_index
        tensor.allocation = values.allocation
        return
    other = values.detach().requires_grad_(tensor.requires_grad)
    if isinstance(tensor, torch.nn.Parameter):
        other = torch.nn.Parameter(other, tensor.requires_grad)
    if tensor.grad is not None and tensor.grad.shape == other.shape:
        other.grad = tensor.grad.to(other)
    tensor.__class__, other.__class__ = other.__class__, tensor.__class__
    tensor.__dict__, other.__dict__ = other.__dict__, tensor.__dict__
    torch._C._swap_tensor_impl(tensor, other)


def _mapped(change, value):
    """`value` with `change` applied to each tensor in it."""
    if isinstance(value, Tensor):
        return change(value)
    if type(value) in (list, tuple):
        return type(value)([_mapped(change, item) for item in value])
    if type(value) is dict:
        return {key: _mapped(change, item) for key, item in value.items()}
    return value


def _tensors_in(value):
    found = []
    _mapped(found.append, value)
    return found


def _on_host(tensor):
    return tensor.host if isinstance(tensor, DeviceTensor) else tensor


def _autocast(name, args, kwargs):
    def is_eligible(tensor):
        return tensor.is_cuda and tensor.is_floating_point() and tensor.dtype != torch.float64

    dtype = rules.autocast_type(name, list(filter(is_eligible, _tensors_in((args, kwargs)))))
    if dtype is None or kwargs.get("dtype"):
        return args, kwargs
    return _mapped(lambda tensor: tensor.to(dtype) if is_eligible(tensor) else tensor, (args, kwargs))


def spoil(values):
    """Fill a CPU tensor with what no correct program would read."""
    values.fill_(torch.nan if values.is_floating_point() else 111)


def pinned(tensor):
    """Mark a CPU tensor's memory as page-locked."""
    tensor.untyped_storage().is_page_locked = True
    return tensor


def is_pinned(tensor):
    return not tensor.is_cuda and hasattr(tensor.untyped_storage(), "is_page_locked")


@cache
def _traits(func):
    """An operation's name, whether it is made of others, and the arguments that it writes to."""
    written = [
        (place, argument.name)
        for place, argument in enumerate(func._schema.arguments)
        if argument.alias_info and argument.alias_info.is_write
    ]
    is_composite = torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), _COMPOSITE)
    return func.overloadpacket.__name__, is_composite, written


def dispatch(func, *args, **kwargs):
    """Run one of aten's operations, of which an argument or the result is on the stand-in."""
    name, is_composite, places = _traits(func)
    with torch._C.DisableTorchFunctionSubclass():
        if is_composite:  # in inference mode, autograd has not taken it apart
            return func._op_dk(_COMPOSITE, *args, **kwargs)
        target = kwargs.get("device")
        if func is aten._to_copy.default and target and (target.type == BACKEND) != args[0].is_cuda:
            return _moved(args[0], **kwargs)
        if func is aten.copy_.default and args[0].is_cuda != args[1].is_cuda:
            return _copied(*args, **kwargs)
        if target and target.type != BACKEND:  # as in zeros_like(tensor, device="cpu")
            return func(*_mapped(_on_host, args), **kwargs)
        written = _tensors_in(
            [args[place] if place < len(args) else kwargs.get(key) for place, key in places]
        )
        index = _device_of(name, args, kwargs, written)
        if cause := rules.cause_of_wait(name, args, kwargs):
            GPU.wait(cause)
        if target:
            kwargs["device"] = torch.device("cpu")
        is_reshaping = torch.Tag.inplace_view in func.tags
        return launch(name, _cpu_kernel(func), args, kwargs, [] if is_reshaping else written, index)


def _device_of(name, args, kwargs, written):
    """The index of the device that the operation runs on. Whatever CUDA would refuse is refused."""
    tensors = _tensors_in((args, kwargs))
    # Indices and single numbers may come from the host.
    checked = [args[0], *_tensors_in(args[2:])] if name in rules.INDEXING else tensors
    devices = {tensor.device for tensor in checked if tensor.is_cuda or tensor.ndim}
    devices |= {tensor.device for tensor in [*written, *filter(lambda tensor: tensor.is_cuda, tensors)]}
    if len(devices) > 1 and name != "copy_":
        found = " and ".join(sorted(map(str, devices)))
        raise RuntimeError(f"Expected all tensors to be on the same device, but {name} found {found}")
    if name in rules.PRODUCTS and not args[0].is_floating_point():
        raise NotImplementedError(f"{name} on CUDA is not implemented for {args[0].dtype}")
    if generator := kwargs.get("generator"):
        if generator._cdata not in GPU.generators:
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        if GPU.capturing and generator._cdata not in (each._cdata for each in GPU.capturing.generators):
            raise RuntimeError("Attempt to increase offset for a CUDA generator not in capture mode.")
    if target := kwargs.get("device"):
        return target.index or 0
    return next(tensor.device_index for tensor in tensors if tensor.is_cuda)


@cache
def _cpu_kernel(func):
    name = func.overloadpacket.__name__

    def uninitialised(*args, **kwargs):
        values = func(*args, **kwargs)
        spoil(values)
        return values

    def with_out_dtype(*args, out=None, **kwargs):
        *tensors, dtype = args
        values = func.overloadpacket.default(*(tensor.float() for tensor in tensors), **kwargs).to(dtype)
        return values if out is None else out.copy_(values)

    def summed_in_float32(*args, **kwargs):
        """As on tensor cores. Most CPUs also take many times as long in bf16."""
        if args[0].dtype != torch.bfloat16 or any(each.dtype != args[0].dtype for each in _tensors_in(args)):
            return func(*args, **kwargs)
        return func(*_mapped(Tensor.float, args), **kwargs).bfloat16()

    if name in rules.PRODUCTS and func._overloadname.startswith("dtype"):  # which only CUDA has
        return with_out_dtype
    if name in rules.PRODUCTS and not func._schema.is_mutable:
        return summed_in_float32
    return uninitialised if name.removeprefix("new_").startswith("empty") else func


def launch(name, kernel, args, kwargs, written, index=0):
    """Count a kernel, run it on the CPU, and record it in any graph that is being captured.

    Args:
        name: For the counts.
        kernel: A function of CPU tensors.
        args: Its arguments, whose tensors are on the stand-in, as are those of `kwargs`.
        kwargs: Its keywords.
        written: The tensors that it writes to.
        index: The device for its results.
    """
    GPU.check(index)
    inputs = [tensor for tensor in _tensors_in((args, kwargs)) if tensor.is_cuda]
    given, made, graph = {id(tensor.host): tensor for tensor in inputs}, [], GPU.capturing

    def on_device(values):
        allocation, is_new = GPU.allocation_of(values)
        tensor = given.get(id(values))
        if tensor is None:
            tensor = DeviceTensor(values, index, allocation)
        elif _layout(tensor) != _layout(values):  # it was resized, or transposed in place
            _TensorBase.data.__set__(tensor, DeviceTensor(values, index, allocation))
        made.append(tensor if is_new else None)
        return tensor

    if graph:
        graph.protect(written)
    host_args, host_kwargs = _mapped(_on_host, (args, kwargs))
    results = _mapped(on_device, kernel(*host_args, **host_kwargs))
    if made and not written and all(tensor is None for tensor in made):
        GPU.count(views=[name])
        return results
    GPU.count(computed=[name], launched=[name])
    if graph:
        # A number on the host is frozen into the graph.
        frozen = _mapped(lambda each: each.host.detach() if each.is_cuda else each.clone(), (args, kwargs))
        targets = _mapped(lambda tensor: tensor.host.detach(), made)
        graph.record(name, partial(_run_again, kernel, *frozen, targets), inputs, _tensors_in(made))
    return results


def _layout(tensor):
    return tensor.shape, tensor.stride(), tensor.storage_offset()


def _run_again(kernel, args, kwargs, targets):
    for target, values in zip(targets, _tensors_in(kernel(*args, **kwargs)), strict=True):
        if target is not None:
            target.copy_(values)


def _moved(source, device, dtype=None, non_blocking=False, memory_format=None, **_):
    values = torch.empty_like(_on_host(source), dtype=dtype, memory_format=memory_format, requires_grad=False)
    if source.is_cuda:
        return _copied(pinned(values) if non_blocking else values, source, non_blocking)
    tensor = DeviceTensor(values, device.index or 0, GPU.allocation_of(values)[0])
    if graph := GPU.capturing:
        graph.own.add(tensor.allocation)
    return _copied(tensor, source, non_blocking)


def _copied(target, source, non_blocking=False):
    """A copy between the host and the device. Only one from or to pinned memory can be left to run."""
    name, on_host, on_device = ("upload", source, target) if target.is_cuda else ("download", target, source)
    GPU.check(on_device.device_index)
    ends = _on_host(target).detach(), _on_host(source).detach()
    step = partial(_start_upload if target.is_cuda else _start_download, *ends)
    if not (non_blocking and is_pinned(on_host)):
        if source.numel():
            GPU.wait(f"{name} through pageable memory" if non_blocking else f"blocking {name}")
        Tensor.copy_(*ends)
    elif graph := GPU.capturing:
        if target.is_cuda:
            graph.protect([target])
            Tensor.copy_(*ends)
        graph.record(name, step, [on_device], [])
    else:
        step()
    GPU.count(computed=[name], launched=[name])
    return target


def _start_upload(target, source):
    sent = source.clone()
    target.copy_(sent)

    def check():
        if not ((source == sent) | (sent != sent)).all():
            raise RuntimeError("pinned memory was changed before the host had waited for its upload")

    GPU.later(check)


def _start_download(target, source):
    """The values arrive only once the host has waited for them."""
    spoil(target)
    GPU.later(partial(target.copy_, source.clone()))

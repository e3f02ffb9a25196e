"""Replays a step of work as a CUDA graph, so that the host launches all its kernels with one call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from cslm.runtime.decisions import announce

# Libraries and optimisers set themselves up at their first use, which a graph must not hold.
_WARM_UP_CALLS = 2

# When CUDA abandons a capture, some releases of torch leave their allocators pointing at its graph. So such
# a graph is never freed, and the process records no other.
_abandoned: list["torch.cuda.CUDAGraph"] = []


class Replayed:
    """Calls `work`, and on CUDA soon replays a recording of it instead. Each call does the work exactly once.

    The work is recorded again whenever a tensor among its arguments has a new shape, or any other argument a
    new value. If it cannot be recorded, one line says so, and it is called plainly from then on.

    Args:
        work: It leaves its results in tensors that outlive it, and never waits for the device. A replay runs
            none of its Python, so all that differs between calls must be in tensors.
        device: Where it runs.
    """

    def __init__(self, work: Callable[..., None], device: torch.device) -> None:
        self._work, self._device = work, device
        self._recorder = _Recorder.on(device)
        self._signature: list[Any] | None = None
        self._calls = 0  # with this signature
        self._replay: Callable[[], None] | None = None
        self._recorded_arguments: list[Any] = []

    def __call__(self, *arguments: Any) -> None:
        if self._recorder is None:
            self._work(*arguments)
            return
        signature = [(each.shape, each.dtype) if isinstance(each, Tensor) else each for each in arguments]
        if signature != self._signature:
            self._signature, self._calls, self._replay = signature, 0, None
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:
            with self._recorder.on_own_stream():
                self._work(*arguments)
            return
        if self._replay is None:
            self._record(self._recorder, arguments)
        if self._replay is None:
            self._work(*arguments)
            return
        for recorded, given in zip(self._recorded_arguments, arguments, strict=True):
            if isinstance(given, Tensor):
                recorded.copy_(given)
        self._replay()

    def _record(self, recorder: "_Recorder", arguments: tuple[Any, ...]) -> None:
        """Recording computes nothing, so a failure leaves no work half done."""
        self._recorded_arguments = [each.clone() if isinstance(each, Tensor) else each for each in arguments]
        try:
            self._replay = recorder.record(lambda: self._work(*self._recorded_arguments))
        except RuntimeError as error:
            self._recorder, self._recorded_arguments = None, []
            # Ending a spoilt capture raises an error of its own, which does not say what spoilt it.
            cause = str(error.__context__ or error).partition("\n")[0].partition(". ")[0]
            announce(f"{self._device} cannot record a CUDA graph, so its steps take longer: {cause}")


class _Recorder:
    """All the calls to CUDA. Graphs are recorded on a stream of their own, which the warm-up must use too."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)

    @classmethod
    def on(cls, device: torch.device) -> "_Recorder | None":
        return cls(device) if device.type == "cuda" and not _abandoned else None

    @contextmanager
    def on_own_stream(self) -> Iterator[None]:
        """The block's work follows all earlier work on the device, and comes before all later work."""
        usual = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(usual)
        try:
            with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
                yield
        finally:
            usual.wait_stream(self._stream)

    def record(self, work: Callable[[], None]) -> Callable[[], None]:
        """A function that replays the kernels of `work`."""
        graph = torch.cuda.CUDAGraph()
        # The mode lets a program's other threads use the GPU meanwhile.
        capture = torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local")
        try:
            # After a failure, the capture alone would leave its stream as the current one.
            with self.on_own_stream(), capture:
                work()
        except RuntimeError as error:
            if not isinstance(error, torch.OutOfMemoryError):  # which leaves the capture whole
                _abandoned.append(graph)
            raise
        return graph.replay

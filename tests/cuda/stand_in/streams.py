"""Streams, events and graphs, as in torch.cuda. Work runs at once, so streams never race."""

import threading
import weakref
from contextlib import contextmanager

import torch

from tests.cuda.stand_in.gpu import GPU


class Stream:
    def __init__(self, device=None, priority=0):
        self.device, self._earlier = torch.device("cuda", 0), []

    def synchronize(self):
        GPU.wait("a stream's synchronize")

    def query(self):
        GPU.finish_copies()
        return True

    def record_event(self, event=None):
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event):
        if GPU.capture and event.stream in GPU.capture.streams:
            GPU.capture.streams.add(self)

    def wait_stream(self, stream):
        self.wait_event(stream.record_event())

    def __enter__(self):
        self._earlier.append(current_stream())
        set_stream(self)
        return self

    def __exit__(self, *_):
        set_stream(self._earlier.pop())


DEFAULT_STREAM = Stream()


def current_stream(device=None):
    return getattr(GPU.thread, "stream", DEFAULT_STREAM)


def set_stream(stream):
    GPU.thread.stream = stream


@contextmanager
def on_stream(stream):
    earlier = current_stream()
    set_stream(stream or earlier)
    try:
        yield
    finally:
        set_stream(earlier)


class Event:
    """It keeps no time, since the stand-in's would mean nothing."""

    def __init__(self, enable_timing=False, blocking=False):
        self.stream, self._moment = None, -1

    def record(self, stream=None):
        self.stream, self._moment = stream or current_stream(), GPU.now()

    def wait(self, stream=None):
        (stream or current_stream()).wait_event(self)

    def synchronize(self):
        GPU.wait("an event's synchronize", self._moment)

    def query(self):
        GPU.finish_copies(self._moment)
        return True


class Pool(list):
    """Weak references to the graphs that share memory, in the order of their capture."""

    __hash__, __eq__ = object.__hash__, object.__eq__


class Graph:
    """Records operations, and replays them on the same memory.

    As on a GPU, capturing changes no tensor and leaves the graph's results unset. A replay fails if an input
    has been freed, and spoils the results of any graph that was captured later in the same pool.
    """

    def __init__(self):
        self.generators = []
        self.reset()

    def reset(self):
        self._steps, self._names, self._is_captured, self.is_spoiled = [], [], False, False
        self.own, self._inputs, self._saved = weakref.WeakSet(), [], {}

    def register_generator_state(self, generator):
        self.generators.append(generator)

    def pool(self):
        return self._pool

    def capture_begin(self, pool=None, capture_error_mode="global"):
        if GPU.capture or self._is_captured:
            raise RuntimeError("only one capture may be under way, and a graph is captured only once")
        if current_stream() is DEFAULT_STREAM:
            raise RuntimeError("CUDA graphs must be captured on a non-default stream.")
        self.streams, self._pool = {current_stream()}, Pool() if pool is None else pool
        self._mode, self._thread = capture_error_mode, threading.current_thread()
        self._random = [(each, each.get_state()) for each in (torch.default_generator, *self.generators)]
        self._pool.append(weakref.ref(self))
        GPU.capture = self

    @property
    def forbids_waits_here(self):
        """Whether this thread may not wait even for a stream that is not being captured."""
        is_own_thread = threading.current_thread() is self._thread
        return self._mode == "global" or (self._mode == "thread_local" and is_own_thread)

    def protect(self, written):
        """Keep the values of tensors that the capture is about to change."""
        for allocation in (tensor.allocation for tensor in written):
            if allocation not in self.own and allocation not in self._saved:
                self._saved[allocation] = allocation.storage.clone()

    def record(self, name, step, inputs, results):
        self.own.update(tensor.allocation for tensor in results)
        self._inputs += [weakref.ref(each.allocation) for each in inputs if each.allocation not in self.own]
        self._steps.append(step)
        self._names.append(name)

    def capture_end(self):
        GPU.capture = None
        for allocation, values in self._saved.items():
            if allocation.storage.nbytes() == values.nbytes():  # or else `out=` has resized it
                allocation.storage.copy_(values)
        self._saved = {}
        for generator, state in self._random:
            generator.set_state(state)
        self._spoil_results()
        if self.is_spoiled:
            raise RuntimeError("CUDA error: operation failed due to a previous error during capture")
        self._is_captured = True

    def replay(self):
        if not self._is_captured:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        if any(allocation() is None for allocation in self._inputs):
            raise RuntimeError("this graph uses a tensor that has been freed since its capture")
        with torch.inference_mode(), torch.autocast("cpu", enabled=False):
            for step in self._steps:
                step()
        graphs = [graph() for graph in self._pool]
        for graph in filter(None, graphs[graphs.index(self) + 1 :]):
            graph._spoil_results()
        GPU.count(computed=self._names, launched=["a graph"])

    def _spoil_results(self):
        for allocation in list(self.own):
            # Bytes of 255 are NaN in every floating-point type, and -1 in the integers.
            allocation.storage.fill_(255)


@contextmanager
def capturing(cuda_graph, pool=None, stream=None, capture_error_mode="global"):
    GPU.wait("the start of a capture")
    with on_stream(stream or Stream()):
        cuda_graph.capture_begin(pool, capture_error_mode)
        try:
            yield
        finally:
            cuda_graph.capture_end()

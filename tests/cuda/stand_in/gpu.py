"""The stand-in's state: its memory, its copies in flight, and the counts of its work."""

import threading
import weakref
from collections import Counter, deque
from contextlib import contextmanager
from itertools import count

import torch


class Counts:
    """What the host has asked of the device. Each list holds names, in order."""

    def __init__(self):
        self.computed = []  # operations other than views, those in replayed graphs included
        self.views = []
        self.launched = []  # as `computed`, but a replayed graph is one item
        self.waited = []

    @property
    def operations(self):
        """All that were dispatched. A graph counts as the operations in it."""
        return len(self.computed) + len(self.views)

    @property
    def without_views(self):
        return len(self.computed)

    @property
    def launches(self):
        return len(self.launched)

    @property
    def waits(self):
        return len(self.waited)

    def __repr__(self):
        return (
            f"{self.operations} operations, {self.without_views} without views, {self.launches} launches, "
            f"{self.waits} waits\nwaits: {dict(Counter(self.waited))}\n"
            f"operations: {dict(Counter(self.computed + self.views).most_common())}"
        )


class Allocation:
    """A block of the device's memory. Its tensors hold it, and it is freed with the last of them."""

    size = 0

    def __init__(self, storage):
        self.storage = storage

    def __del__(self):
        self.gpu.allocated -= self.size


class Gpu:
    """The one stand-in. Tests may set the attributes that `reset` lists, and `free_memory`."""

    def __init__(self):
        self.allocated = self.peak = 0
        self.capture = None  # the graph that is being captured
        self.thread = threading.local()  # the current device and stream
        self.generators = {}  # the device's, by their C++ object, since operations get other Python objects
        self._allocations = weakref.WeakValueDictionary()  # by storage
        self._counts, self._in_flight, self._clock = [], deque(), count()
        self._lock = threading.RLock()
        self.reset()

    def reset(self):
        self.name, self.capability, self.devices = "stand-in", (9, 0), 1  # all devices share one memory
        self.total_memory = 80 << 30
        self.taken_by_others = 0  # bytes that still seem free, as when another job has just taken them
        self.failure = None  # an exception that every operation raises
        self.sound_devices = ()  # the indices of those that it spares
        self._refusals, self.out_of_memory_errors = [], 0
        self._in_flight.clear()

    @property
    def free_memory(self):
        return max(0, self.total_memory - self.allocated)

    @free_memory.setter
    def free_memory(self, size):
        self.total_memory = self.allocated + size

    def check(self, index):
        if self.failure and index not in self.sound_devices:
            raise self.failure

    def refuse_allocations(self, times=1, larger_than=0):
        """Make the next allocations of more than so many bytes raise torch.OutOfMemoryError."""
        self._refusals = [larger_than] * times

    @contextmanager
    def counting(self):
        """Yield the `Counts` of all threads' work within this block."""
        counts = Counts()
        self._counts = [*self._counts, counts]
        try:
            yield counts
        finally:
            self._counts = [other for other in self._counts if other is not counts]

    def count(self, **names):
        """Add names to the lists of `Counts` that the keywords stand for."""
        for counts in self._counts:
            for kind, added in names.items():
                getattr(counts, kind).extend(added)

    def allocation_of(self, values):
        """The block that holds this CPU tensor, and whether it has been allocated only now."""
        storage = values.untyped_storage()
        with self._lock:
            allocation = self._allocations.get(storage._cdata)
            is_new = allocation is None
            if is_new:
                allocation = self._allocations[storage._cdata] = Allocation(storage)
            if growth := storage.nbytes() - allocation.size:
                self._take(growth)
                allocation.size += growth
        return allocation, is_new

    def _take(self, size):
        is_refused = bool(self._refusals) and size > self._refusals[-1]
        if is_refused or size > self.free_memory - self.taken_by_others:
            del self._refusals[-1:]
            self.out_of_memory_errors += 1
            raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {size} bytes.")
        self.allocated += size
        self.peak = max(self.peak, self.allocated)

    @property
    def capturing(self):
        """The graph that the current stream is captured into, if any."""
        graph = self.capture
        return graph if graph and getattr(self.thread, "stream", None) in graph.streams else None

    def now(self):
        """A moment that `wait` can wait until."""
        return next(self._clock)

    def later(self, finish):
        """Call `finish` only once the host has waited for the work so far."""
        with self._lock:
            self._in_flight.append((self.now(), finish))

    def wait(self, cause, until=None):
        """The host waits for the device."""
        graph = self.capture
        if graph and (self.capturing or graph.forbids_waits_here):
            graph.is_spoiled = True
            raise RuntimeError(f"CUDA error: operation not permitted when stream is capturing ({cause})")
        self.count(waited=[cause])
        self.finish_copies(until)

    def finish_copies(self, until=None):
        with self._lock, torch.inference_mode():
            while self._in_flight and (until is None or self._in_flight[0][0] < until):
                self._in_flight.popleft()[1]()


GPU = Allocation.gpu = Gpu()

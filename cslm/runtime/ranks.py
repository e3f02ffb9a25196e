"""Processes of one launch that share a job. One leads and does the job; the others run tasks for it.

Tasks, failures and the job's outcome have connections of their own, apart from torch's collectives. Those
tell neither which rank has failed nor why, and NCCL's wait half an hour for a process that has died.
"""

import atexit
import os
import pickle
import queue
import secrets
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge
from typing import Any, NamedTuple

from cslm.errors import FailedElsewhere, InputError, one_line_if_out_of_memory
from cslm.runtime.decisions import announce
from cslm.runtime.launch import Launch

# How long after its start a leader waits for the others: if none has come, and if some have.
_SECONDS_FOR_THE_FIRST, _SECONDS_FOR_THE_REST = 20, 180
_SECONDS_AT_LEAST = 5  # or latecomers would repeat a quick job, or its mistake
_SECONDS_TO_CONNECT, _SECONDS_BETWEEN_LOOKS = 30, 0.05
_SECONDS_AFTER_FAILURE = 3  # for the other ranks to notice it, and to report

_STOPPED = (KeyboardInterrupt, SystemExit)


class Address(NamedTuple):
    """Where a leader listens, and the secret without which neither side reads the other's pickles."""

    host: str
    port: int
    secret: str


class RankResources(NamedTuple):
    """What one process has to work with. `devices` and `threads` are its own values of those options."""

    launch: Launch
    devices: Sequence[str]
    threads: int | None


# Work for all ranks. It takes the rank's number, which is 0 for the leader, its resources, and an event
# that is set in the leader when any of them is asked to stop.
RankTask = Callable[[int, RankResources, threading.Event], None]

_leader: ContextVar["Leader | None"] = ContextVar("leader", default=None)


def current_leader() -> "Leader | None":
    """The leader whose job this thread is doing, if a launcher has started several processes."""
    return _leader.get()


class Leader:
    """Admits followers from the moment it is made, at its `address`.

    Args:
        resources: What this process has to work with.
        expects_all: Whether it is worth waiting for the launch's other processes.
        on_all_joined: Is called once they are all here.
    """

    def __init__(
        self, resources: RankResources, expects_all: bool, on_all_joined: Callable[[], None]
    ) -> None:
        self.resources, self._expects_all, self._on_all_joined = resources, expects_all, on_all_joined
        self._server, self._started = resources.launch.listen(), time.monotonic()
        self._followers: dict[int, Connection] = {}  # by their ranks in the launch
        self._admission, self._is_closed, self._has_gathered = threading.Lock(), False, False
        self._replies: queue.Queue[tuple[int, BaseException | None]] = queue.Queue()
        self.address = Address(resources.launch.host, self._server.getsockname()[1], secrets.token_hex())
        _in_background(self._admit)

    @contextmanager
    def leading(self) -> Iterator[list[Any]]:
        """The block that does the job. Followers get its error, or what it appends to the yielded list."""
        token, results = _leader.set(self), list[Any]()
        try:
            yield results
        except BaseException as error:
            self._end(
                ("error", _portable(error, self.resources.launch.rank)), not isinstance(error, _STOPPED)
            )
            raise
        finally:
            _leader.reset(token)
        self._end(("result", results), waits=True)
        if self._followers and not self._has_gathered:
            announce("this job cannot be shared between ranks, so one did it while the others waited")

    def close(self) -> None:
        """Admit no more followers."""
        with self._admission:
            self._is_closed = True
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)  # closing alone would not end a wait in `accept`
        self._server.close()

    def gather(self) -> list[int]:
        """The followers' ranks, once all have come or the others seem to have jobs of their own."""
        count, self._has_gathered = self.resources.launch.count, True
        while self._expects_all and not self._has_all:
            patience = _SECONDS_FOR_THE_REST if self._followers else _SECONDS_FOR_THE_FIRST
            if time.monotonic() > self._started + patience:
                announce(
                    f"the launcher started {count} processes, and this job is trained by the "
                    f"{len(self._followers) + 1} that have its settings; to share it, give all one out= "
                    "on a shared file system"
                )
                break
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        return sorted(self._followers)

    def run(self, own_task: RankTask, task: RankTask, followers: Sequence[int]) -> None:
        """Run `own_task` while the `followers` run `task`. If any fails, the cause is raised here."""
        stop, own = threading.Event(), self.resources.launch.rank
        self._send(followers, ("task", task))
        for number, rank in enumerate(followers, 1):
            self._send([rank], number)
        work = _start(own_task, 0, self.resources, stop, lambda error: self._replies.put((own, error)))
        try:
            errors = self._wait_for({own, *followers}, stop)
        finally:
            _abandon(work)
        if errors:
            # One rank's failure breaks the others' collectives, which raise RuntimeErrors.
            raise min(errors, key=lambda error: not isinstance(error, (InputError, OSError, *_STOPPED)))

    def _wait_for(self, ranks: set[int], stop: threading.Event) -> list[BaseException]:
        """The errors of `ranks`, once all have ended their work, or soon after one has failed."""
        working, errors, deadline = set(ranks), list[BaseException](), float("inf")
        while working and time.monotonic() < deadline:
            try:
                rank, error = self._replies.get(timeout=_SECONDS_BETWEEN_LOOKS)
            except queue.Empty:
                continue
            except _STOPPED as signalled:
                rank, error = self.resources.launch.rank, signalled
            if rank not in ranks:  # it came too late to take part
                continue
            if error:  # the leader's own mistake comes first, since its callers tell its kind
                is_own_mistake = rank == self.resources.launch.rank and isinstance(error, InputError)
                errors.insert(0 if is_own_mistake else len(errors), error)
            if isinstance(error, _STOPPED):  # its work goes on, until all have stopped at one step
                stop.set()
                continue
            working.discard(rank)
            if error:
                deadline = min(deadline, time.monotonic() + _SECONDS_AFTER_FAILURE)
        return errors

    @property
    def _has_all(self) -> bool:
        return len(self._followers) + 1 == self.resources.launch.count

    def _end(self, outcome: object, waits: bool) -> None:
        try:
            while waits and not self._has_all and time.monotonic() < self._started + _SECONDS_AT_LEAST:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        finally:
            self.close()
            self._send(self._followers, outcome)

    def _admit(self) -> None:
        with suppress(OSError):
            while True:
                _in_background(self._attend, Connection(self._server.accept()[0].detach()))

    def _attend(self, connection: Connection) -> None:
        """Admit one follower, and queue its replies. If its connection ends, queue an error for it."""
        try:
            deliver_challenge(connection, self.address.secret.encode())
            answer_challenge(connection, self.address.secret.encode())
            rank = _receive(connection)
            with self._admission:  # whoever is admitted hears how the job ends
                if self._is_closed:
                    return
                connection.send_bytes(b"admitted")
                self._followers[rank] = connection
        except (EOFError, OSError, AuthenticationError):
            return
        if self._has_all:
            self._on_all_joined()
        with suppress(EOFError, OSError):
            while True:
                self._replies.put((rank, _receive(connection)))
        self._replies.put((rank, _lost(f"rank {rank}")))

    def _send(self, ranks: Iterable[int], message: object) -> None:
        content = pickle.dumps(message)
        for rank in list(ranks):
            with suppress(OSError):  # `_attend` tells of it
                self._followers[rank].send_bytes(content)


def connect(address: Address, launch: Launch) -> Connection | None:
    """A connection to the leader at `address`, or None if that has ended. It may raise an OSError."""
    with suppress(ConnectionError, EOFError, AuthenticationError):
        client = socket.create_connection(address[:2], _SECONDS_TO_CONNECT)
        client.setblocking(True)
        connection = Connection(client.detach())
        if connection.poll(_SECONDS_TO_CONNECT):  # or another program has the port by now
            answer_challenge(connection, address.secret.encode())
            deliver_challenge(connection, address.secret.encode())
            connection.send_bytes(pickle.dumps(launch.rank))
            connection.recv_bytes()
            return connection
    return None


def follow(leader: Connection, resources: RankResources) -> list[Any]:
    """Run the leader's tasks until its job ends. Returns its results, or raises its error."""
    work, number, sending = None, 1, threading.Lock()

    def reply(error: BaseException | None) -> None:
        with sending, suppress(OSError):
            leader.send_bytes(pickle.dumps(error and _portable(error, resources.launch.rank)))

    try:
        while True:
            try:
                kind, content = _receive(leader)
                if kind == "task":
                    number = _receive(leader)
                    work = _start(content, number, resources, threading.Event(), reply)
                    del content
                    continue
            except (EOFError, ConnectionError):
                lost = _lost("the leading rank")
                raise (lost if number == 1 else FailedElsewhere(*lost.args)) from None
            except _STOPPED as signalled:
                if not (work and work.is_alive()):
                    raise
                reply(signalled)  # the leader saves, and then ends the job
                continue
            if kind == "result":
                return content
            raise FailedElsewhere(*content.args) if isinstance(content, InputError) else content
    finally:
        if work:
            _abandon(work)


def _receive(connection: Connection) -> Any:
    # `Connection.send` would hand torch's tensors over in shared memory, which other machines lack.
    return pickle.loads(connection.recv_bytes())


def _lost(who: str) -> InputError:
    return InputError(f"{who} was killed or lost; the same command resumes the work")


def _portable(error: BaseException, rank: int) -> BaseException:
    """The error as another process can raise it."""
    if isinstance(error, InputError):
        return InputError(str(error))
    if isinstance(error, OSError):
        return InputError(f"rank {rank}: {error}; check that every node can reach the path")
    if isinstance(error, _STOPPED):
        return SystemExit(error.code if isinstance(error, SystemExit) else 130)
    return RuntimeError(f"rank {rank} failed:\n{''.join(traceback.format_exception(error))}")


def _in_background(function: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=copy_context().run, args=(function, *arguments), daemon=True)
    thread.start()
    return thread


def _start(
    task: RankTask,
    number: int,
    resources: RankResources,
    stop: threading.Event,
    tell: Callable[[BaseException | None], None],
) -> threading.Thread:
    """Start the `task` on a thread of its own, so that this one still hears signals and the other ranks."""

    def work() -> None:
        try:
            with one_line_if_out_of_memory():
                task(number, resources, stop)
        except Exception as error:
            tell(error)
        else:
            tell(None)

    return _in_background(work)


def _abandon(work: threading.Thread) -> None:
    """Wait briefly for the `work`, and have the process exit at once at its end if that is still running.

    A thread that waits in a collective cannot be ended, and would hang or crash Python's shutdown.
    """

    def exit_if_stuck() -> None:
        if work.is_alive():
            with suppress(OSError, ValueError):
                sys.stdout.flush()
            os._exit(1)

    atexit.register(exit_if_stuck)  # first, since the launcher's SIGTERM may cut the wait short
    work.join(_SECONDS_AFTER_FAILURE)

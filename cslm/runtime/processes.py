"""Runs calls side by side, each in a fresh Python process.

Unlike multiprocessing, this neither forks, which CUDA and OpenMP forbid, nor runs the user's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, TypeVar, cast

from cslm.errors import InputError, one_line_if_out_of_memory

_Result = TypeVar("_Result")
Relay = Callable[..., None]  # passes its arguments from a worker to the parent process


def exit_once(number: int, _: object) -> None:
    """A signal handler that exits. It ignores a second signal, which must not cut a save short."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


@contextmanager
def exit_on_sigterm() -> Iterator[None]:
    """Unless the program handles SIGTERM, let it unwind the stack as Ctrl-C does, so that work is saved."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM):
        yield
        return
    signal.signal(signal.SIGTERM, exit_once)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def in_processes(calls: Sequence[Callable[[Relay], _Result]], report: Relay = print) -> list[_Result]:
    """Run each call in a process of its own. If one fails, all are stopped.

    Args:
        calls: Each must be picklable, and takes a function that relays its arguments to `report`.
        report: Is called in this process, from one thread for each call.

    Returns:
        The calls' results, in their order.
    """
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with ExitStack() as stack, ThreadPoolExecutor(max(1, len(calls))) as pool:
        workers = [
            stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
            )
            for _ in calls
        ]
        try:
            jobs = [
                pool.submit(_result_of, worker, call, report)
                for worker, call in zip(workers, calls, strict=True)
            ]
            for job in as_completed(jobs):
                job.result()
            return [job.result() for job in jobs]
        except BaseException:
            for worker in workers:
                worker.terminate()
            raise


def _result_of(worker: "subprocess.Popen[bytes]", call: Callable[[Relay], _Result], report: Relay) -> _Result:
    """Send `call` to `worker`, relay its reports, and return its result or raise its InputError."""
    requests, replies = cast(IO[bytes], worker.stdin), cast(IO[bytes], worker.stdout)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        pickle.dump(call, requests)
        requests.flush()
        while (reply := pickle.load(replies))[0] == "report":
            report(*reply[1])
        if reply[0] == "error":
            raise reply[1]
        return reply[1]
    raise InputError(f"a worker process ended with status {worker.wait()}; the same command resumes its work")


def _serve() -> None:
    """The worker's side: read one call from standard input, and send its reports and its result back."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes it on, as SIGTERM
    replies, sending = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # so that stray output cannot spoil the replies

    def send(kind: str, content: Any) -> None:
        with sending, suppress(BrokenPipeError):
            pickle.dump((kind, content), replies)
            replies.flush()

    def stop_with_parent() -> None:
        os.read(0, 1)  # returns once the parent has closed the pipe, or died
        os.kill(os.getpid(), signal.SIGTERM)

    call = pickle.load(sys.stdin.buffer)
    signal.signal(signal.SIGTERM, exit_once)
    threading.Thread(target=stop_with_parent, daemon=True).start()
    try:
        with one_line_if_out_of_memory():
            reply = "result", call(lambda *arguments: send("report", arguments))
    except InputError as error:
        reply = "error", error
    send(*reply)


if __name__ == "__main__":
    _serve()

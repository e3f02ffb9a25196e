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

Result = TypeVar("Result")
Report = Callable[..., None]


def exit_once(number: int, _: object) -> None:
    """A signal handler. A scheduler and a parent may both signal, and the second must not stop a save."""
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


def in_processes(calls: Sequence[Callable[[Report], Result]], report: Report = print) -> list[Result]:
    """Each call gets a function that relays its arguments to `report` here. If one fails, all are stopped."""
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
                pool.submit(_attend, worker, call, report)
                for worker, call in zip(workers, calls, strict=True)
            ]
            for job in as_completed(jobs):
                job.result()
            return [job.result() for job in jobs]
        except BaseException:
            for worker in workers:
                worker.terminate()
            raise


def _attend(worker: "subprocess.Popen[bytes]", call: Callable[[Report], Result], report: Report) -> Result:
    requests, replies = cast(IO[bytes], worker.stdin), cast(IO[bytes], worker.stdout)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        pickle.dump(call, requests)
        requests.flush()
        while (reply := pickle.load(replies))[0] == "report":
            report(*reply[1])
        if reply[0] == "mistake":
            raise reply[1]
        return reply[1]
    raise InputError(f"a worker process ended with status {worker.wait()}; the same command resumes its work")


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent passes it on, as SIGTERM
    replies, sending = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)

    def send(kind: str, content: Any) -> None:
        with sending, suppress(BrokenPipeError):
            pickle.dump((kind, content), replies)
            replies.flush()

    def stop_with_parent() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    call = pickle.load(sys.stdin.buffer)
    signal.signal(signal.SIGTERM, exit_once)
    threading.Thread(target=stop_with_parent, daemon=True).start()
    try:
        with one_line_if_out_of_memory():
            reply = "result", call(lambda *arguments: send("report", arguments))
    except InputError as mistake:
        reply = "mistake", mistake
    send(*reply)


if __name__ == "__main__":
    _serve()

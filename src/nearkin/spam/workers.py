"""Decodes batches of messages on every core.

Decoding holds Python's lock, so it needs processes. They are started afresh: forking is unsafe in a program with
threads, and `multiprocessing`'s other ways run the user's main script again.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import chain, islice
from queue import SimpleQueue
from typing import Any, TypeVar

from nearkin.errors import NearkinError
from nearkin.search.threads import thread_count
from nearkin.spam.tokens import Message

Result = TypeVar("Result")

_BATCH_BYTES = 1 << 19
_MESSAGE_OVERHEAD = 400  # what a message costs, in bytes of text, however short it is
_BATCHES_WORTH_WORKERS = 6
_MOST_WORKERS = 6  # more would wait for the one process that does the counting
_BATCHES_AHEAD = 10  # for each worker: enough to keep it busy while the caller loads NumPy and the counts
_SERVE = """
import os, pickle, signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
# Under PYTHONUNBUFFERED, a write to sys.stdout that Ctrl-Z interrupts would lose its end.
with open(0, "rb") as asked, open(1, "wb") as answers:
    while asked.peek(1):
        work, batch = pickle.load(asked)
        answers.write(pickle.dumps(list(map(work, batch))))
        answers.flush()
os._exit(0)  # the caller is waiting, and there is nothing to tidy
"""


def mapped(work: Callable[[Message], Result], messages: Iterable[Message]) -> Iterator[list[Result]]:
    """`work(message)` for each message, in order, a batch at a time. Only a few batches are in memory at once."""
    batches = _batches(messages)
    first = list(islice(batches, _BATCHES_WORTH_WORKERS))
    workers = min(thread_count(), _MOST_WORKERS)
    if len(first) < _BATCHES_WORTH_WORKERS or workers == 1 or not sys.executable or hasattr(sys, "frozen"):
        return (list(map(work, batch)) for batch in chain(first, batches))
    return _in_workers(work, chain(first, batches), workers)


def _batches(messages: Iterable[Message]) -> Iterator[list[Message]]:
    batch, size = [], 0
    for message in messages:
        batch.append(message)
        size += len(message) + _MESSAGE_OVERHEAD
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _in_workers(
    work: Callable[[Message], Result], batches: Iterator[list[Message]], count: int
) -> Iterator[list[Result]]:
    idle: SimpleQueue[Any] = SimpleQueue()

    def ask(batch: list[Message]) -> list[Result]:
        worker = idle.get()
        try:
            worker.stdin.write(pickle.dumps((work, batch)))
            worker.stdin.flush()
            return pickle.load(worker.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise NearkinError("a process that was reading mail stopped; NEARKIN_THREADS=1 works without any") from None
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        for _ in range(count):
            command = [sys.executable, "-P", "-c", _SERVE]
            worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
            idle.put(stack.enter_context(worker))
            _widen(worker.stdin, worker.stdout)
        pool = ThreadPoolExecutor(count)
        stack.callback(pool.shutdown, cancel_futures=True)
        pending: deque[Future[list[Result]]] = deque()
        for batch in batches:
            pending.append(pool.submit(ask, batch))
            if len(pending) > _BATCHES_AHEAD * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _widen(*pipes: Any) -> None:
    """Where the system allows, let a whole batch fit in a pipe, so that neither end waits for the other."""
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        for pipe in pipes:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2 * _BATCH_BYTES)

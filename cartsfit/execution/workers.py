"""A pool of worker processes that outlives a dead worker and lends idle cores to running tasks."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any

from cartsfit.errors import InputError, RunError
from cartsfit.execution.cores import usable_cores

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_TICK_SECONDS = 0.25


class Channel(ctypes.Structure):
    """Memory that a running task shares with the pool."""

    _fields_ = (
        ("threads", ctypes.c_int),  # from the pool: the cores that the task may use now
        ("stop", ctypes.c_bool),  # from the pool: save the work and return
        ("saves", ctypes.c_bool),  # from the task: it heeds `stop`, so do not kill it
        ("progress", ctypes.c_double),  # from the task: 0 to 1
    )


@dataclass(frozen=True)
class Failure:
    """A task that raised an exception or whose worker died."""

    message: str
    details: str = ""


class InterruptedRunError(RunError):
    """SIGTERM or Ctrl-C ended the run."""


@dataclass
class _Worker:
    process: BaseProcess
    pipe: Connection
    channel: Channel
    index: int = -1


def run_tasks[Task, Result](
    work: Callable[[Task, Channel], Result],
    tasks: Sequence[Task],
    jobs: int | None = None,
    watch: Callable[[dict[int, float]], None] = lambda running: None,
) -> Generator[tuple[Task, Result | Failure]]:
    """Run `work` on the tasks, in order and on at most `jobs` cores, and yield each outcome as it comes.

    `watch` gets the running tasks' progress, by index, a few times a second. An InputError or OSError
    would strike every task alike, so it stops them all and is raised. So does SIGTERM or Ctrl-C, as
    InterruptedRunError; a second one does not wait for tasks to save their work.
    """
    pool = _Pool(work, tasks, jobs or usable_cores())
    with _noting_signals() as signals:
        try:
            while pool.busy or (pool.waiting and not signals and pool.error is None):
                if signals or pool.error is not None:
                    pool.stop(at_once=signals.count(signal.SIGINT) > 1)
                else:
                    pool.fill()
                for index, outcome in pool.collect():
                    yield tasks[index], outcome
                watch({worker.index: worker.channel.progress for worker in pool.busy})
        finally:
            pool.close()
    if pool.error is not None:
        raise pool.error
    if signals:
        raise InterruptedRunError(f"stopped by {signal.Signals(signals[0]).name}")


class _Pool[Task]:
    def __init__(self, work: Callable[[Task, Channel], object], tasks: Sequence[Task], jobs: int) -> None:
        self.work, self.tasks, self.jobs = work, tasks, jobs
        self.cores = usable_cores()  # threads beyond these would only wait for each other
        self.waiting = deque(range(len(tasks)))
        self.busy: list[_Worker] = []
        self.idle: list[_Worker] = []
        self.error: Exception | None = None

    def fill(self) -> None:
        """Give every core a task and, when none waits, the spare cores to those that run."""
        started = []
        while self.waiting and len(self.busy) < self.jobs:
            worker = self.idle.pop() if self.idle else self._new_worker()
            worker.index = self.waiting.popleft()
            worker.channel.threads, worker.channel.saves, worker.channel.progress = 1, False, 0.0
            self.busy.append(worker)
            started.append(worker)
        # A task's share only ever grows, so the total in use cannot pass `jobs` between two readings.
        channels = [worker.channel for worker in self.busy]
        for _ in range(min(self.jobs, self.cores) - sum(channel.threads for channel in channels)):
            min(channels, key=lambda channel: channel.threads).threads += 1
        for worker in started:
            with suppress(ConnectionError):  # `collect` reports the dead worker
                worker.pipe.send(worker.index)

    def _new_worker(self) -> _Worker:
        # A forked worker starts at once, with the data in place. On other systems forking is unsafe.
        forks = sys.platform == "linux" and multiprocessing.get_start_method(allow_none=True) != "spawn"
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        ours, theirs = context.Pipe()
        channel = context.RawValue(Channel)
        process = context.Process(target=_serve, args=(self.work, self.tasks, theirs, channel))
        with nullcontext() if forks else _without_main_script():
            process.start()
        theirs.close()
        return _Worker(process, ours, channel)

    def collect(self) -> Iterator[tuple[int, Any]]:
        ready = wait([worker.pipe for worker in self.busy], _TICK_SECONDS) if self.busy else []
        for worker in [worker for worker in self.busy if worker.pipe in ready]:
            try:
                outcome = worker.pipe.recv()
                self.idle.append(worker)
            except EOFError, ConnectionError:
                outcome = Failure(_cause_of_death(_end(worker)))
            self.busy.remove(worker)
            if isinstance(outcome, InputError | OSError):
                self.error = self.error or outcome
            else:
                yield worker.index, outcome

    def stop(self, at_once: bool) -> None:
        for worker in list(self.busy):
            worker.channel.stop = True
            if at_once or not worker.channel.saves:
                _end(worker)
                self.busy.remove(worker)

    def close(self) -> None:
        for worker in self.busy + self.idle:
            _end(worker)


@contextmanager
def _without_main_script() -> Iterator[None]:
    """A spawned worker would run the user's script again, and it needs nothing from there."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _end(worker: _Worker) -> int:
    worker.process.kill()
    worker.process.join()
    worker.pipe.close()
    return worker.process.exitcode or 0


def _cause_of_death(exit_code: int) -> str:
    if exit_code >= 0:
        return f"its worker ended with status {exit_code}"
    hint = ", which often means too little memory" if exit_code == -signal.SIGKILL else ""
    return f"its worker was killed by signal {-exit_code}{hint}"


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    signals: list[int] = []
    # Only the main thread may handle signals, and one that the shell ignores (nohup, &) stays ignored.
    in_main = threading.current_thread() is threading.main_thread()
    heeded = [number for number in _STOP_SIGNALS if in_main and signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda got, _: signals.append(got)) for number in heeded}
    try:
        yield signals
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _serve[Task](
    work: Callable[[Task, Channel], object], tasks: Sequence[Task], pipe: Connection, channel: Channel
) -> None:
    # Terminals and SLURM signal every process of a job; the pool alone decides how to end.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_attempt(work, tasks[pipe.recv()], channel))


def _attempt[Task](work: Callable[[Task, Channel], object], task: Task, channel: Channel) -> object:
    try:
        return work(task, channel)
    except (InputError, OSError) as error:
        return error
    except Exception as error:
        message = str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
        return Failure(message, traceback.format_exc())


def _end_with_parent() -> None:
    """An orphan would hold the folder's lock, and write results, after its run was killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

"""One budget of threads, memory and time, shared by everything that runs at once."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, ExitStack, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

DEFAULT_MEMORY_MB = 2000.0


class OutOfTime(Exception):
    """The deadline set with `budget` has passed."""


class _Abandoned(BaseException):
    """Unwinds a worker whose result nobody waits for; `except Exception` must not catch it."""


@dataclass(frozen=True)
class _Limits:
    threads: int | None = None
    memory_mb: float | None = None
    deadline: float | None = None
    stop_signals: tuple[threading.Event, ...] = ()


_limits: ContextVar[_Limits] = ContextVar("limits", default=_Limits())  # noqa: B039 (frozen)


#: Other libraries' settings that each thread has its own of. Each entry reads them in the caller's
#: thread, and returns what puts them in force in a worker's.
INHERITED: list[Callable[[], Callable[[], AbstractContextManager[Any]]]] = []


def _inheriting(work: Callable[..., Result]) -> Callable[..., Result]:
    """`work`, to be run on another thread under this one's `INHERITED` settings."""
    contexts = [read() for read in INHERITED]

    def run(*arguments: Any) -> Result:
        with ExitStack() as stack:
            for context in contexts:
                stack.enter_context(context())
            return work(*arguments)

    return run


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


def _threads_left_by_caller() -> int:
    """The cores, less those that an enclosing joblib loop or the environment has claimed."""
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        if os.environ.get(name, "").isdigit():
            return max(1, min(int(os.environ[name]), _cores()))
    in_joblib_worker = joblib.parallel.get_active_backend()[0].nesting_level
    return 1 if in_joblib_worker else _cores()


def thread_budget(n_jobs: int | None = None) -> int:
    """Threads that may run here. `n_jobs` follows scikit-learn, but None means all free ones."""
    allowed = _limits.get().threads
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, allowed or n_jobs)
    return max(1, (allowed or _threads_left_by_caller()) + 1 + (n_jobs or -1))


def memory_budget(wanted_mb: float | None = None) -> float:
    """Megabytes of kernel values that may be kept here."""
    limits = [mb for mb in (_limits.get().memory_mb, wanted_mb) if mb is not None]
    return min(limits, default=DEFAULT_MEMORY_MB)


class _applied:
    """Puts limits in force for a block. It is a class because a generator is slower."""

    def __init__(self, limits: _Limits) -> None:
        self._limits = limits

    def __enter__(self) -> None:
        self._token = _limits.set(self._limits)

    def __exit__(self, *error: object) -> None:
        _limits.reset(self._token)


def budget(
    threads: int | None = None, memory_mb: float | None = None, deadline: float | None = None
) -> AbstractContextManager[None]:
    """Tighten the limits for a block. `deadline` is a `time.monotonic()` value."""
    if threads is None and memory_mb is None and deadline is None:
        return nullcontext()
    outer = _limits.get()
    deadlines = [moment for moment in (outer.deadline, deadline) if moment is not None]
    memory = outer.memory_mb if memory_mb is None else memory_budget(memory_mb)
    return _applied(
        _Limits(thread_budget(threads), memory, min(deadlines, default=None), outer.stop_signals)
    )


def check_stop() -> None:
    """Raise if this work is no longer wanted. Long loops call it a few times a second."""
    limits = _limits.get()
    for signal in limits.stop_signals:
        if signal.is_set():
            raise _Abandoned
    if limits.deadline is not None and time.monotonic() > limits.deadline:
        raise OutOfTime("the time budget ran out")


def _share(threads: int, workers: int, stop: threading.Event) -> _Limits:
    outer = _limits.get()
    return replace(
        outer,
        threads=threads // workers,
        memory_mb=memory_budget() / workers,
        stop_signals=(*outer.stop_signals, stop),
    )


@cache
def shared_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(32, _cores()), thread_name_prefix="skewsvm")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=shared_pool.cache_clear)  # threads do not survive a fork


def join(helpers: Iterable[Future[Any]]) -> None:
    """Wait for those that have started, and drop the others."""
    for helper in helpers:
        if not helper.cancel():
            helper.result()


def map_threads(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> list[Result]:
    """`[function(item) for item in items]` on threads; the first error stops the rest.

    The caller works too, so nested calls cannot starve each other of threads.
    """
    queue = list(enumerate(items))[::-1]
    threads = thread_budget(n_jobs)
    workers = max(1, min(threads, len(queue)))
    results: list[Any] = [None] * len(queue)
    errors: list[BaseException] = []
    stop = threading.Event()
    limits = _share(threads, workers, stop)

    def work() -> None:
        try:
            with _applied(limits):
                for position, item in _drain(queue):
                    check_stop()
                    results[position] = function(item)
        except BaseException as error:
            errors.append(error)
            stop.set()

    helpers = [shared_pool().submit(_inheriting(work)) for _ in range(workers - 1)]
    try:
        work()
        join(helpers)
    finally:
        stop.set()
    if errors:
        raise next((error for error in errors if isinstance(error, KeyboardInterrupt)), errors[0])
    return results


def _drain(queue: list[Item]) -> Iterator[Item]:
    while True:
        try:
            item = queue.pop()
        except IndexError:
            return
        yield item


def iter_threads(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None
) -> Iterator[tuple[int, Result]]:
    """Yield `(position, function(item))` as each ends. Closing the iterator stops the workers."""
    queue = list(items)
    threads = thread_budget(n_jobs)
    workers = max(1, min(threads, len(queue)))
    stop = threading.Event()
    limits = _share(threads, workers, stop)

    @_inheriting
    def work(item: Item) -> Result:
        with _applied(limits), serial_blas():
            return function(item)

    pool = ThreadPoolExecutor(workers, thread_name_prefix="skewsvm")
    try:
        positions = {pool.submit(work, item): position for position, item in enumerate(queue)}
        for future in as_completed(positions):
            yield positions.pop(future), future.result()
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)


class _SerialBlas:
    """Holds BLAS at one thread while any fit runs.

    Its threads would escape the budget, and its sums depend on how many there are.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._libraries: list[Any] = []
        self._before: list[tuple[Any, int]] = []

    def __call__(self) -> AbstractContextManager[None]:
        return self

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                # Asking each library is several times quicker than threadpoolctl's own `limit`.
                self._libraries = self._libraries or (
                    ThreadpoolController().select(user_api="blas").lib_controllers
                )
                counts = [(library, library.get_num_threads()) for library in self._libraries]
                self._before = [(library, count) for library, count in counts if (count or 1) > 1]
                for library, _ in self._before:
                    _set_threads(library, 1)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                for library, count in self._before:
                    _set_threads(library, count)


def _set_threads(library: Any, count: int) -> None:
    """threadpoolctl 3.8 heeds one thread until it lets go, and a fit may start or end on any."""
    let_go = getattr(library, "clear_controlling_thread", lambda force: None)
    let_go(force=True)
    library.set_num_threads(count)
    let_go(force=True)


serial_blas = _SerialBlas()
